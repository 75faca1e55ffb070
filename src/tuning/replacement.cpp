#include "tuning/replacement.hpp"

#include <unistd.h>

#include <cerrno>
#include <random>

#include "routing/failure.hpp"

namespace manymat {

Replacement::Replacement(const std::filesystem::path& path) {
  // Through a link, so that the link stays. Opening the file reports what these would.
  std::error_code ignored;
  path_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  if (path_.empty()) path_ = path;
  std::filesystem::create_directories(path_.parent_path(), ignored);
  if (std::filesystem::exists(path_, ignored) && !std::filesystem::is_regular_file(path_)) {
    throw Failure(StatusCode::invalid_argument, path_.string() + " is not a regular file");
  }
  temporary_ = path_.string() + "." + std::to_string(std::random_device()());
  file_ = std::fopen(temporary_.c_str(), "wxe");
  if (file_ == nullptr) fail();
}

Replacement::~Replacement() {
  std::fclose(file_);
  std::remove(temporary_.c_str());
}

void Replacement::commit(const std::string& text) {
  if (std::fputs(text.c_str(), file_) < 0 || std::fflush(file_) != 0 || fsync(fileno(file_)) != 0 ||
      std::rename(temporary_.c_str(), path_.c_str()) != 0) {
    fail();
  }
}

void Replacement::fail() const {
  const std::string cause = std::generic_category().message(errno);
  throw Failure(StatusCode::unavailable, "cannot write " + path_.string() + ": " + cause);
}

}  // namespace manymat
