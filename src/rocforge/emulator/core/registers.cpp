// Registers that cannot simply be used: a load to them is pending, or some of
// their bits are undefined. Such bits are followed through all arithmetic, and
// reported only where they reach an address, a branch or global memory.

#include "machine.h"

namespace {

constexpr u32 NO_BITS[2 * MAX_LANES] = {};

u32 length(Wave &wave, u32 slot) { return slot < Slot::ROWS ? 1 : wave.lanes; }

void fill_with_junk(Wave &wave, u32 slot) {
  memset(wave.at(slot), Layout::JUNK_BYTE, 4 * length(wave, slot));
  memset(wave.shadow + wave.offset(slot), 0xFF, 4 * length(wave, slot));
  wave.states[slot].undefined = wave.all;
  wave.states[slot].origin = 0;
  wave.conditions[slot] = PARTLY_UNDEFINED;
}

OUTLINE void check_pending(Wave &wave, u32 slot, Mask lanes, bool writes,
                           int in_order_counter) {
  for (int side = 0; side < 2; ++side) {
    auto &pending = wave.states[slot].pending[side];
    int counter = side                ? Counter::DS
                  : slot < Slot::ROWS ? Counter::KM
                                      : Counter::LOAD;
    if (!(pending.lanes & lanes) || counter == in_order_counter)
      continue;
    Report &made = report(wave, Event::PENDING_REGISTER, slot, counter, writes);
    made.values[3] = wave.now.issued[counter] - pending.sequence;
    made.has_other = true;
    made.other = {(i64)wave.cluster->index, wave.number, pending.address};
  }
}

// An operand of a primitive: its value, and which bits of that are undefined.
struct Source {
  const u32 *value = NO_BITS, *shadow = NO_BITS;
  u32 width = 1;
  u32 copy[2 * MAX_LANES];
};

u32 any_in_lane(const Source &source, u32 lane, u32 lanes) {
  return source.shadow[lane] | source.shadow[(source.width - 1) * lanes + lane];
}

void follow_moves(Wave &wave, const Operation &op, Rule rule, Source *sources,
                  u32 *result) {
  u32 lanes = length(wave, op.slot[0]), size = op.width(0) * lanes;
  int control = rule == MOVES ? -1 : rule - MOVES;
  const u32 *in[3];
  for (int i = 0; i < 3; ++i)
    in[i] = i == control ? sources[i].value : sources[i].shadow;
  op.function(result, in[0], in[1], in[2], wave.lanes);
  if (rule == MOVES_BY_2) { // the selectors of bytes can also ask for ones
    u32 constant[2 * MAX_LANES];
    op.function(constant, NO_BITS, NO_BITS, in[2], wave.lanes);
    for (u32 i = 0; i < size; ++i)
      result[i] ^= constant[i];
  }
  if (control < 0 || sources[control].shadow == NO_BITS)
    return;
  // A shift looks only at the low bits of its count, and so does a lane's
  // number.
  u32 relevant = rule == MOVES_BY_2 ? ~0u : op.width(0) == 2 ? 63 : 31;
  for (u32 i = 0; i < size; ++i)
    result[i] |= -(u32) !!(sources[control].shadow[i & (lanes - 1)] & relevant);
}

void follow_arithmetic(const Operation &op, Rule rule, Source *sources,
                       u32 lanes, u32 *result) {
  const Source &a = sources[0], &b = sources[1];
  u32 size = op.width(0) * lanes;
  if (rule == AND || rule == OR || rule == XOR) {
    u32 flip = rule == OR ? ~0u : 0, always = rule == XOR ? ~0u : 0;
    for (u32 i = 0; i < size; ++i)
      result[i] =
          (a.shadow[i] | b.shadow[i]) & (((a.shadow[i] | (a.value[i] ^ flip)) &
                                          (b.shadow[i] | (b.value[i] ^ flip))) |
                                         always);
    return;
  }
  auto wide = [&](const u32 *row, u32 lane) {
    bool is_wide = max(op.width(0), max(a.width, b.width)) == 2;
    return row[lane] | (is_wide ? (u64)row[lanes + lane] << 32 : 0);
  };
  for (u32 lane = 0; lane < lanes; ++lane) {
    u64 undefined;
    if (rule == WHOLE || rule == COMPARISON) {
      undefined = any_in_lane(a, lane, lanes) || any_in_lane(b, lane, lanes) ||
                  any_in_lane(sources[2], lane, lanes);
      undefined = rule == WHOLE ? -undefined : undefined;
    } else {
      u64 x = wide(a.value, lane), in_x = wide(a.shadow, lane);
      u64 y = wide(b.value, lane), in_y = wide(b.shadow, lane);
      undefined = in_x | in_y;
      if (rule == EQUALITY)
        undefined = undefined && !((x ^ y) & ~undefined);
      else if (rule == LOWEST_ONE)
        undefined = -(u64) !!(in_x & ((x & ~in_x) ^ ((x & ~in_x) - 1)));
      else if (rule == HIGHEST_ONE)
        undefined = -(u64)(in_x > (x & ~in_x));
      else if (rule == PRODUCT && (!(x | in_x) || !(y | in_y)))
        undefined = 0;
      else
        undefined |= -undefined;
    }
    result[lane] = undefined;
    result[lanes + lane] = undefined >> 32;
  }
}

OUTLINE void follow(Wave &wave, const Operation &op, u32 *result) {
  Source sources[3];
  for (int i = 0; i < 3; ++i) {
    Source &source = sources[i];
    u32 slot = op.slot[i + 1], width = op.width(i + 1);
    if (width || op.place[i + 1])
      source.value = width ? wave.at(slot) : (const u32 *)op.place[i + 1];
    source.width = max(width, 1u);
    if (!(load<u16>(wave.conditions + slot) & op.watched[i + 1]))
      continue;
    source.shadow = source.copy;
    for (u32 part = 0; part < width; ++part)
      read_shadow(wave, slot + part, source.copy + part * length(wave, slot));
  }
  Rule rule = (Rule)primitives[op.primitive].rule;
  if (rule >= MOVES)
    follow_moves(wave, op, rule, sources, result);
  else
    follow_arithmetic(op, rule, sources, length(wave, op.slot[0]), result);
}

} // namespace

// Checks that a slot is ready to be read, and gives its undefined lanes.
Mask use(Wave &wave, u32 slot, Mask lanes) {
  u8 &conditions = wave.conditions[slot];
  lanes = slot < Slot::ROWS ? 1 : lanes;
  if (conditions & UNWRITTEN)
    fill_with_junk(wave, slot);
  if (conditions & PENDING)
    check_pending(wave, slot, lanes, false, -1);
  return conditions & PARTLY_UNDEFINED ? wave.states[slot].undefined & lanes
                                       : 0;
}

void require_defined(Wave &wave, u32 slot, u32 count, Mask lanes, int purpose) {
  for (u32 end = slot + count; slot < end; ++slot) {
    Mask undefined = wave.conditions[slot] ? use(wave, slot, lanes) : 0;
    if (!undefined)
      continue;
    Report &made = report(wave, Event::UNDEFINED, purpose, slot,
                          __builtin_ctzll(undefined));
    u32 origin = wave.states[slot].origin;
    made.has_other = origin;
    made.other = {(i64)wave.cluster->index, wave.number, origin};
  }
}

void overwrite(Wave &wave, u32 slot, Mask lanes, int in_order_counter) {
  u8 &conditions = wave.conditions[slot];
  if (conditions & UNWRITTEN && (lanes == wave.all || slot < Slot::ROWS))
    conditions = 0;
  if (conditions & UNWRITTEN)
    fill_with_junk(wave, slot);
  if (conditions & PENDING)
    check_pending(wave, slot, lanes, true, in_order_counter);
}

void read_shadow(Wave &wave, u32 slot, u32 *shadow) {
  Mask undefined = wave.conditions[slot] & PARTLY_UNDEFINED
                       ? wave.states[slot].undefined
                       : 0;
  const u32 *kept = wave.shadow + wave.offset(slot);
  for (u32 lane = 0, lanes = length(wave, slot); lane < lanes; ++lane)
    shadow[lane] = kept[lane] & -(u32)(undefined >> lane & 1);
}

// Without a `shadow`, the lanes become defined.
void write_shadow(Wave &wave, u32 slot, Mask lanes, const u32 *shadow,
                  u32 origin) {
  u8 &conditions = wave.conditions[slot];
  if (!shadow && !(conditions & PARTLY_UNDEFINED))
    return;
  SlotState &state = wave.states[slot];
  Mask undefined = conditions & PARTLY_UNDEFINED ? state.undefined & ~lanes : 0;
  if (shadow) {
    u32 *kept = wave.shadow + wave.offset(slot);
    Mask added = 0;
    for (u32 lane = 0, count = length(wave, slot); lane < count; ++lane) {
      kept[lane] = lanes >> lane & 1 ? shadow[lane] : kept[lane];
      added |= (Mask)(shadow[lane] != 0) << lane;
    }
    undefined |= added & lanes;
    state.origin = added & lanes ? origin : state.origin;
  }
  state.undefined = undefined;
  conditions = (conditions & PENDING) | (undefined ? PARTLY_UNDEFINED : 0);
}

void apply_carefully(Wave &wave, const Operation &op) {
  Mask read = op.flags & ALL_LANES ? wave.all : wave.exec();
  Mask written = op.flags & MASKED ? wave.exec() : wave.all;
  u32 origin = 0, to = op.slot[0];
  for (int i = 1; i < 4; ++i)
    for (u32 slot = op.slot[i]; slot < op.slot[i] + op.width(i); ++slot)
      if (wave.conditions[slot] && use(wave, slot, read))
        origin = wave.states[slot].origin ?: op.address ?: 1;
  for (u32 slot = to; slot < to + op.width(0); ++slot)
    overwrite(wave, slot, written);
  u32 shadow[2 * MAX_LANES];
  if (origin)
    follow(wave, op, shadow);
  apply(wave, op);
  for (u32 part = 0; part < op.width(0); ++part)
    write_shadow(wave, to + part, written,
                 origin ? shadow + part * length(wave, to) : nullptr, origin);
  if (origin && to == Slot::EXEC) {
    require_defined(wave, to, wave.lanes / 32, wave.all, Use::BRANCH);
    wave.conditions[to] = wave.conditions[to + 1] = 0;
  }
}
