#pragma once

#include "gpu/tiled/qr_panel.hpp"

namespace manymat::MANYMAT_TARGET {

/// The vectors of packed reflectors, with the ones and zeros that are not stored.
template <class T>
struct Reflectors {
  DeviceView<T> packed;
  int depth;  ///< How far below the diagonal this place is.
  int depth_per_row, depth_per_column;

  MANYMAT_KERNEL_CODE static Reflectors in_order(DeviceView<T> packed, int count, bool forwards) {
    if (forwards) return {packed, 0, 1, -1};
    return {packed.transposed().upside_down(count).transposed(), 1 - count, 1, 1};
  }

  [[nodiscard]] MANYMAT_KERNEL_CODE Reflectors down(int i) const {
    return {packed.down(i), depth + i * depth_per_row, depth_per_row, depth_per_column};
  }
  [[nodiscard]] MANYMAT_KERNEL_CODE Reflectors right(int j) const {
    return {packed.right(j), depth + j * depth_per_column, depth_per_row, depth_per_column};
  }
  [[nodiscard]] MANYMAT_KERNEL_CODE Reflectors transposed() const {
    return {packed.transposed(), depth, depth_per_column, depth_per_row};
  }
  [[nodiscard]] MANYMAT_KERNEL_CODE Reflectors conjugated() const {
    return {packed.conjugated(), depth, depth_per_row, depth_per_column};
  }
  MANYMAT_KERNEL_CODE void fetch() const { packed.fetch(); }
  [[nodiscard]] MANYMAT_KERNEL_CODE T raw() const { return packed.raw(); }
  [[nodiscard]] MANYMAT_KERNEL_CODE T finished(T x) const {
    return select(depth > 0, packed.finished(x), select(depth == 0, one<T>(), T{}));
  }
};

/// A = Q R, right-looking. The packed form is made in R if that has room, or else in the workspace.
template <class T>
struct TiledQr {
  static constexpr int width = panel_width<T>;

  QrProblem problem;
  T* workspace;
  Offset elements_per_block;

  static int shared_bytes(int threads) {
    const int work = std::max(QrPanel<T>::work_elements(threads), width * PanelView<T>::pitch);
    return common_shared_bytes +
           static_cast<int>((threads * PanelView<T>::pitch + work) * sizeof(T));
  }

  MANYMAT_KERNEL_CODE void operator()(BlockTeam& team, Offset index) const {
    const int m = problem.a.rows;
    const int n = problem.a.columns;
    const int steps = smaller(m, n);
    const bool wants_packed = problem.tau.data != nullptr;
    constexpr int bytes = sizeof(T);
    T* const own = workspace + block_index() * elements_per_block;
    const auto r = DeviceView<T>::output(problem.r, problem.batch, index);
    const bool packs_in_r = problem.r.rows == m;
    const auto packed = packs_in_r ? r : DeviceView<T>{own + steps, n * bytes, bytes};
    const auto tau = wants_packed ? DeviceView<T>::output(problem.tau, problem.batch, index)
                                  : DeviceView<T>{own, 0, bytes};

    auto source = DeviceView<T>::input(problem.a, problem.batch, index);
    for_each_panel<width>(steps, [&](int first, int count) MANYMAT_INLINE_LAMBDA {
      const auto corner = packed.from(first, first);
      T factor = QrPanel<T>(work(), m - first, count).factor(source.from(first, first), rows());
      if (team.rank() < count) tau.set(0, first + team.rank(), factor);
      spread(corner, m - first, count, rows());
      team.sync();
      reflect<true>(corner, tau.right(first), m - first, count, source.from(first, first + count),
                    corner.right(count), n - first - count);
      source = packed;
    });
    if (wants_packed) return;
    if (problem.q.data != nullptr)
      form_q(packed, tau, DeviceView<T>::output(problem.q, problem.batch, index));
    if (!packs_in_r) copy_member(packed, r, problem.r.rows, n);
    team.sync();
    for_each_entry(r, problem.r.rows, n,
                   [](DeviceView<T> place, int i, int j) MANYMAT_INLINE_LAMBDA {
                     if (i > j) place.put(T{});
                   });
  }

 private:
  MANYMAT_KERNEL_CODE void form_q(DeviceView<T> packed, DeviceView<T> tau, DeviceView<T> q) const {
    const int m = problem.a.rows;
    spread(q, m, problem.q.columns, [](int i, int j) { return i == j ? one<T>() : T{}; });
    block_sync();
    MANYMAT_NO_UNROLL
    for (int end = smaller(m, problem.a.columns); end > 0; end -= width) {
      const int first = larger(end - width, 0);
      reflect<false>(packed.from(first, first), tau.right(first), m - first, end - first,
                     q.from(first, first), q.from(first, first), problem.q.columns - first);
    }
  }

  /// A row of shared memory for each thread.
  MANYMAT_KERNEL_CODE static PanelView<T> rows() {
    return {reinterpret_cast<T*>(shared_memory() + common_shared_bytes)};
  }
  MANYMAT_KERNEL_CODE static T* work() { return rows().down(block_size()).data; }

  /// to = Q^H c when `Adjoint`, else Q c, for the Q of `count` reflectors. A wave finds V^H c for
  /// its columns, while the first finds V^H V. Substitution then gives the multiple of each v that
  /// is subtracted, since each reflector meets c as the earlier ones left it.
  template <bool Adjoint>
  MANYMAT_KERNEL_CODE static void reflect(DeviceView<T> vectors, DeviceView<T> tau, int m,
                                          int count, DeviceView<T> c, DeviceView<T> to,
                                          int columns) {
    if (columns == 0) return;
    const auto v = Reflectors<T>::in_order(vectors, count, Adjoint);
    const PanelView<T> overlaps{work()};
    const auto multiples = rows().down(wave_start());

    MANYMAT_NO_UNROLL
    for (int left = -wave_size(); left < columns; left += block_size()) {
      const int j = left + wave_start();
      WaveTile<T> tile(j < 0 ? count : columns - j, count);
      if (j < 0) {
        tile.add(v.transposed(), v.transposed().conjugated(), m);
        tile.store(overlaps.transposed());
        wave_sync();
        if (const int k = thread_index(); k < count) {
          overlaps.set(k, k, Adjoint ? conjugate(tau(0, k)) : tau(0, count - 1 - k));
        }
      } else if (j < columns) {
        tile.add(c.right(j).transposed(), v.transposed().conjugated(), m);
      }
      if (left < 0) block_sync();
      if (j < 0 || j >= columns) continue;
      tile.substitute(overlaps, [](Sum<T> factor) { return Divisor<Sum<T>>{1, factor}; });
      tile.store(multiples);
      wave_sync();
      MANYMAT_NO_UNROLL
      for (int top = 0; top < m; top += width) {
        WaveTile<T> part(columns - j, m - top);
        part.add(multiples, v.down(top), count);
        part.subtract_from(c.from(top, j).transposed());
        part.store(to.from(top, j).transposed());
      }
      wave_sync();
    }
    block_sync();
  }
};

/// The workspace has room for `blocks`. Returns false, having done nothing, if the member is too
/// large.
template <class T>
bool run_tiled(const QrProblem& problem, int blocks, const DeviceLimits& limits,
               const Context& context) {
  const Offset elements = problem.workspace_elements_per_member();
  const int threads = threads_for_rows(problem.a, limits, TiledQr<T>::shared_bytes);
  if (threads == 0 || elements > std::numeric_limits<int>::max() / 64 ||
      !has_short_strides<T>({&problem.a, &problem.r, &problem.tau, &problem.q})) {
    return false;
  }
  const int steps = std::min(problem.a.rows, problem.a.columns);
  const Offset each = elements > 0 && problem.r.rows == problem.a.rows ? steps : elements;
  if (each < elements)
    blocks = static_cast<int>(std::min<Offset>(blocks * elements / each, most_grid_blocks));
  // Blocks take members in turn, so the last of them must not wait for the first to end.
  if (blocks > limits.processors && blocks < problem.batch.count)
    blocks -= blocks % limits.processors;
  launch_blocks(TiledQr<T>{problem, static_cast<T*>(context.workspace), each},
                members_of(problem.batch), {blocks, threads, TiledQr<T>::shared_bytes(threads)},
                context);
  return true;
}

}  // namespace manymat::MANYMAT_TARGET
