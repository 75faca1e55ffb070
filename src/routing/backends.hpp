#pragma once

/// Finds the back end and the card that a context names. Errors are thrown as `Failure`.

#include "manymat/context.hpp"
#include "routing/backend.hpp"

namespace manymat {

class Card;

struct Place {
  const Backend& backend;
  Card* card;  ///< Null on the CPU.
  InstructionSet instruction_set;
};

/// Loads a GPU back end's library on first use.
Place find_place(const Context& context);

/// Serves a kind of GPU from `backend` in place of its library. Not safe while calls are running.
void set_gpu_backend(DeviceKind kind, const Backend& backend);

}  // namespace manymat
