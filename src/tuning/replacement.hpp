#pragma once

#include <cstdio>
#include <filesystem>
#include <string>

namespace manymat {

/// A file that replaces `path` in one step, or not at all.
class Replacement {
 public:
  /// Fails now if the folder cannot be written.
  explicit Replacement(const std::filesystem::path& path);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  void commit(const std::string& text);

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::string temporary_;
  std::FILE* file_ = nullptr;
};

}  // namespace manymat
