// Runs one wave's operations until it waits, ends or has had its turn.

#include "machine.h"

namespace {

constexpr u64 STEPS_A_TURN = 2000;
constexpr u64 TICKS_A_READING = 1000;

INLINE u32 *operand(u32 *file, u64 place) {
  return (u32 *)(place >> 24 ? place : (u64)file + place);
}

INLINE bool needs_care(const u8 *conditions, const Operation &op) {
  u32 any = 0;
  for (int i = 0; i < 4; ++i)
    any |= load<u16>(conditions + op.slot[i]) & op.watched[i];
  return any;
}

OUTLINE void apply_to_some(Wave &wave, const Operation &op) {
  using Eight = u32 __attribute__((vector_size(32)));
  u32 *file = wave.file, result[2 * MAX_LANES],
      *to = operand(file, op.place[0]);
  op.function(result, operand(file, op.place[1]), operand(file, op.place[2]),
              operand(file, op.place[3]), wave.lanes);
  Mask exec = wave.exec();
  for (u32 i = 0; i < op.width(0) * wave.lanes; i += 8) {
    Eight all = Eight{} + (u32)(exec >> (i & (wave.lanes - 1)));
    auto is_active = (all & Eight{1, 2, 4, 8, 16, 32, 64, 128}) != 0;
    store(to + i, is_active ? load<Eight>(result + i) : load<Eight>(to + i));
  }
}

// Whether a mask, or SCC, is not 0. One defined bit that is set decides that.
INLINE bool is_set(Wave &wave, u32 slot, u32 width, bool must_know = true) {
  u64 value = 0, undefined = 0;
  for (u32 i = 0; i < width; ++i) {
    u32 shadow = 0;
    if (wave.conditions[slot + i] && use(wave, slot + i, wave.all))
      read_shadow(wave, slot + i, &shadow);
    value |= wave.file[slot + i] & ~shadow;
    undefined |= shadow;
  }
  if (undefined && !value && must_know)
    require_defined(wave, slot, width, wave.all, Use::BRANCH);
  return value;
}

void ask_for_code(Wave &wave, const Jump &jump, i64 value) {
  report(wave, Event::DECODED, jump.number, value, true);
  wave.worker->status = Status::NEEDS_CODE;
}

const Operation *find_case(Wave &wave, const Jump &jump) {
  require_defined(wave, jump.condition, jump.width, wave.all, Use::BRANCH);
  i64 value = 0;
  memcpy(&value, wave.file + jump.condition, 4 * jump.width);
  for (auto *c = (Case *)peek(jump.targets[0]); c; c = (Case *)c->next)
    if (c->value == value)
      return (const Operation *)c->target;
  ask_for_code(wave, jump, value);
  return nullptr;
}

void read_clock(Wave &wave, u32 slot) {
  for (u32 half : (u32[]){slot, slot + 1}) {
    overwrite(wave, half, wave.all);
    write_shadow(wave, half, wave.all, nullptr, 0);
  }
  store(wave.file + slot, wave.group->time += TICKS_A_READING);
}

} // namespace

INLINE void apply(Wave &wave, const Operation &op) {
  u32 *file = wave.file;
  if (op.flags & MASKED && wave.exec() != wave.all)
    return apply_to_some(wave, op);
  op.function(operand(file, op.place[0]), operand(file, op.place[1]),
              operand(file, op.place[2]), operand(file, op.place[3]),
              wave.lanes);
}

void take_turn(Wave &wave) {
  Worker &worker = *wave.worker;
  const u8 *conditions = wave.conditions;
  const Operation *op = wave.next;
  u64 steps = 0;
  for (bool goes_on = true; goes_on && worker.status == Status::RUNNING;) {
    while (op->code <= Code::SCALAR && !needs_care(conditions, *op))
      apply(wave, *op++);
    const Operation &now = *op++;
    wave.now.address = now.address;
    switch (now.code) {
    case Code::VECTOR:
    case Code::SCALAR:
      apply_carefully(wave, now);
      break;
    case Code::JUMP:
    case Code::SWITCH: {
      const Jump &jump = now.as<Jump>();
      bool way = false;
      if (now.code == Code::SWITCH) {
        op = find_case(wave, jump);
      } else {
        way = is_set(wave, jump.condition, jump.width);
        if (!(op = (const Operation *)peek(jump.targets[way])))
          ask_for_code(wave, jump, way);
      }
      // Whoever first comes this way must keep the same turns as the others.
      if (!op || worker.status != Status::RUNNING) {
        op = &now;
        break;
      }
      steps += jump.steps;
      wave.cluster->turns.steps += jump.steps;
      if (jump.is_backward[way])
        goes_on = !wave.now.yields && wave.cluster->turns.steps < STEPS_A_TURN;
      break;
    }
    case Code::END:
      steps += now.as<Jump>().steps;
      end_wave(wave);
      goes_on = false;
      break;
    case Code::PAUSE:
      worker.status = Status::PAUSED;
      break;
    case Code::REPORT:
      if (auto &notice = now.as<Notice>();
          is_set(wave, notice.condition, 1, !notice.is_warning))
        report(wave, Event::DECODED, notice.number);
      break;
    case Code::WAIT:
      wait(wave, now.as<Wait>().counter, now.as<Wait>().keep);
      break;
    case Code::FENCE:
      fence(wave, now.as<Fence>());
      break;
    case Code::SLEEP:
      wave.now.yields = true;
      break;
    case Code::CLOCK:
      read_clock(wave, now.as<Scalar>().slot);
      break;
    case Code::MESSAGE:
      report(wave, Event::INTERRUPT);
      ++worker.changes;
      break;
    case Code::LOAD:
      load_lanes(wave, now.as<Access>());
      break;
    case Code::STORE:
      store_lanes(wave, now.as<Access>());
      break;
    case Code::ATOMIC:
      update_lanes(wave, now.as<Access>(), op);
      op += now.as<Access>().length;
      break;
    case Code::SCALAR_LOAD:
      load_scalars(wave, now.as<Access>());
      break;
    case Code::COPY:
      copy_lanes(wave, now.as<Access>());
      break;
    case Code::ARRIVE:
      arrive_lanes(wave, now.as<Access>());
      break;
    case Code::PERMUTE:
      deliver_permuted(wave, now.as<Permute>());
      break;
    case Code::TENSOR:
      move_tensor(wave, now.as<Tensor>());
      break;
    case Code::MULTICAST:
      if (worker.dispatch->is_clustered && wave.exec())
        request_multicast(wave, wave.file[now.as<Scalar>().slot] & 0xFFFF);
      break;
    case Code::MATRIX:
      if (multiply(wave, now.as<Matrix>()))
        op += Layout::TILE_ROWS;
      break;
    case Code::BARRIER:
      barrier(wave, now.as<Barrier>());
      goes_on = !wave.now.waits_for;
      break;
    }
    wave.cluster->turns.is_over = !goes_on;
  }
  wave.next = op;
  wave.cluster->steps += steps;
  worker.steps += steps;
  worker.idle_steps += steps;
}
