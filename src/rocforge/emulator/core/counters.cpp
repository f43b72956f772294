// A wave's counters. Data moves when an access is issued, but the access counts
// as done only when a wait proves that it is.

#include "machine.h"

namespace {

// A wave stalls rather than overflow a counter's six bits.
constexpr u32 MAX_COUNT = 63;

void land(Wave &wave, const Flight &flight) {
  for (u32 slot = flight.slot; slot < flight.slot + flight.count; ++slot) {
    auto *pending = wave.states[slot].pending;
    auto &own = pending[flight.counter == Counter::DS];
    if (own.sequence == flight.sequence)
      own.lanes = 0;
    if (!(pending[0].lanes | pending[1].lanes))
      wave.conditions[slot] &= ~PENDING;
  }
  if (flight.acquired) {
    wave.known.acquire(flight.acquired, wave.cluster->index);
    drop(flight.acquired);
  }
}

} // namespace

u32 issue(Wave &wave, u32 counter) {
  auto &now = wave.now;
  if (counter == Counter::INSTANT)
    return wave.own_clock(counter) = now.done[counter] = ++now.issued[counter];
  if (now.issued[counter] - now.done[counter] >= MAX_COUNT)
    wait(wave, counter, MAX_COUNT - 1);
  return ++now.issued[counter];
}

// The access that was last issued will fill these slots.
void expect(Wave &wave, u32 counter, u32 first, u32 count, Mask lanes) {
  u32 sequence = wave.now.issued[counter];
  for (u32 slot = first; slot < first + count; ++slot) {
    auto *pending = wave.states[slot].pending;
    if (!(wave.conditions[slot] & PENDING))
      pending[0].lanes = pending[1].lanes = 0;
    auto &own = pending[counter == Counter::DS];
    own = {own.lanes | lanes, sequence, wave.now.address};
    wave.conditions[slot] |= PENDING;
  }
  wave.flights.push({counter, sequence, first, count, nullptr});
}

void wait(Wave &wave, u32 counter, u32 keep) {
  u32 issued = wave.now.issued[counter], &done = wave.now.done[counter];
  if (issued - done <= keep || (counter == Counter::KM && keep))
    return;
  done = issued - keep;
  wave.own_clock(counter) = max(wave.own_clock(counter), done);
  u32 kept = 0;
  for (Flight &flight : wave.flights) {
    if (flight.counter == counter && flight.sequence <= done)
      land(wave, flight);
    else
      wave.flights[kept++] = flight;
  }
  wave.flights.size = kept;
}

void fence(Wave &wave, const Fence &fence) {
  auto &now = wave.now;
  if (fence.writes_back && fence.is_for_device &&
      now.last_store > now.done[Counter::STORE])
    report(wave, Event::EARLY_WRITE_BACK);
  u32 sequence = issue(wave, fence.counter);
  if (!fence.invalidates)
    return;
  wave.group->visible.join(wave.known);
  if (fence.counter == Counter::LOAD && fence.is_for_device) {
    now.last_invalidation = sequence;
    now.invalidation_address = now.address;
  }
}
