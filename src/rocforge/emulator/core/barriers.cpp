// Split barriers, the end of a wave, and multicast. A barrier counts signals,
// and a wave remembers one completion, which its wait consumes.

#include "machine.h"

namespace {

constexpr i32 WORKGROUP_ID = -1, CLUSTER_ID = -3;

Rendezvous &rendezvous(Wave &wave, Waiting which, u32 id) {
  Rendezvous &found = which == WORKGROUP ? wave.group->barrier
                      : which == CLUSTER ? wave.cluster->barrier
                                         : wave.group->named[id];
  if (!found.gathered.clock) {
    found.gathered.reset(wave.known.size);
    found.completed.reset(wave.known.size);
  }
  return found;
}

void complete_if_full(Wave &wave, Waiting which, u32 id) {
  Rendezvous &barrier = rendezvous(wave, which, id);
  if (!barrier.members || barrier.signals < barrier.members)
    return;
  barrier.signals = 0;
  join_clocks(barrier.completed.clock, barrier.gathered.clock, wave.known.size);
  if (barrier.gathered.foreign)
    assign(barrier.completed.foreign, barrier.gathered.foreign);
  Wave *waves = which == CLUSTER ? wave.cluster->waves : wave.group->waves;
  u32 count = which == CLUSTER ? wave.cluster->wave_count
                               : wave.worker->dispatch->waves;
  for (Wave *each = waves; each < waves + count; ++each) {
    // Only one wave of a workgroup signals, so the others can fall behind.
    if (which == CLUSTER && each->now.is_released[CLUSTER] &&
        each->now.waits_for != EVER) {
      ++each->now.lapped;
      report(wave, Event::LAPPED, each->number % wave.worker->dispatch->waves);
    }
    each->now.is_released[which] |= which != NAMED || each->now.joined == id;
    if (which == WORKGROUP)
      each->now.has_signalled = false;
    if (which == CLUSTER)
      each->group->has_signalled_cluster = false;
  }
}

// Whether this is the first signal of its round.
bool signal(Wave &wave, Waiting which, u32 id) {
  Rendezvous &barrier = rendezvous(wave, which, id);
  if (which != NAMED) {
    bool &has_signalled = which == WORKGROUP
                              ? wave.now.has_signalled
                              : wave.group->has_signalled_cluster;
    if (has_signalled || wave.now.is_released[which])
      report(wave, Event::SIGNALLED_TWICE, which == CLUSTER);
    has_signalled = true;
  } else if (!barrier.members) {
    report(wave, Event::BARRIER_WITHOUT_MEMBERS, id);
  }
  if (which == WORKGROUP && wave.known.foreign)
    assign(wave.now.signalled, wave.known.foreign);
  barrier.gathered.join(wave.known);
  bool is_first = !barrier.signals++;
  complete_if_full(wave, which, id);
  return is_first;
}

void join(Wave &wave, u32 id) {
  wave.now.joined = id;
  wave.now.is_released[NAMED] = false;
}

// Whether the wave was the last member.
bool leave(Wave &wave) {
  u32 id = wave.now.joined;
  if (!id)
    return false;
  Rendezvous &barrier = rendezvous(wave, NAMED, id);
  join(wave, 0);
  barrier.members -= barrier.members > 0;
  complete_if_full(wave, NAMED, id);
  return !barrier.members;
}

void drop_out(Wave &wave, Waiting which, bool has_signalled) {
  Rendezvous &barrier = rendezvous(wave, which, 0);
  barrier.gathered.join(wave.known);
  --barrier.members;
  barrier.signals -= has_signalled && barrier.signals;
  complete_if_full(wave, which, 0);
}

void check_multicasts(Wave &wave) {
  for (auto &item : wave.cluster->multicasts) {
    if (!item.key_plus_one)
      continue;
    Mask mask = item.key_plus_one - 1;
    u32 *counts = item.value.counts, fewest = __builtin_ctzll(mask), most = 0;
    EACH_LANE(group, mask) {
      fewest = counts[group] < counts[fewest] ? group : fewest;
      most = max(most, counts[group]);
    }
    if (counts[fewest] == most)
      continue;
    Wave &asker = wave.cluster->waves[item.value.latest.wave];
    asker.now.address = item.value.latest.address;
    report(asker, Event::MULTICAST_ALONE, mask, fewest);
  }
}

} // namespace

void barrier(Wave &wave, const Barrier &instruction) {
  const Dispatch &dispatch = *wave.worker->dispatch;
  require_defined(wave, instruction.id, 1, wave.all, Use::BRANCH);
  i32 id = wave.file[instruction.id];
  u32 members = wave.file[instruction.members];
  Waiting which = id == WORKGROUP_ID ? WORKGROUP
                  : id == CLUSTER_ID ? CLUSTER
                                     : NAMED;
  bool exists = which == WORKGROUP ? dispatch.waves > 1
                : which == CLUSTER ? dispatch.is_clustered
                                   : id > 0 && id <= dispatch.named_barriers;
  bool answer = which == WORKGROUP;
  int action = instruction.action;
  if (which == NAMED && id && !exists && action != BarrierAction::WAIT)
    report(wave, Event::UNALLOCATED_BARRIER, id);
  if (which == NAMED && exists && members && action != BarrierAction::JOIN)
    rendezvous(wave, which, id).members = members;

  if (action == BarrierAction::SIGNAL && exists)
    answer = signal(wave, which, id);
  // Any named id means the barrier that the wave has joined.
  if (action == BarrierAction::WAIT &&
      (which == NAMED ? wave.now.joined : exists))
    wave.now.waits_for = which;
  if (action == BarrierAction::INIT && which == NAMED && exists)
    rendezvous(wave, which, id).signals = 0;
  if (action == BarrierAction::JOIN)
    join(wave, which == NAMED && exists ? id : 0);
  if (action == BarrierAction::LEAVE)
    answer = leave(wave);

  if (!instruction.sets_scc)
    return;
  overwrite(wave, Slot::SCC, wave.all);
  write_shadow(wave, Slot::SCC, wave.all, nullptr, 0);
  wave.file[Slot::SCC] = answer;
  if ((which == WORKGROUP && exists) || action == BarrierAction::LEAVE) {
    issue(wave, Counter::KM);
    expect(wave, Counter::KM, Slot::SCC, 1, wave.all);
  }
}

bool try_resume(Wave &wave) {
  auto &now = wave.now;
  Waiting which = now.waits_for;
  if (which == NOTHING || which == EVER || !now.is_released[which])
    return which == NOTHING;
  Knowledge &completed = rendezvous(wave, which, now.joined).completed;
  // What the wave brought is in there, and joining it again would add to the
  // graph.
  if (which == WORKGROUP && now.signalled && completed.foreign &&
      now.signalled == wave.known.foreign && !now.has_signalled)
    assign(wave.known.foreign, completed.foreign);
  wave.known.join(completed);
  if (which == WORKGROUP) // the answer to a signal comes before the completion
    wave.conditions[Slot::SCC] &= ~PENDING;
  now.is_released[which] = which == CLUSTER && now.lapped;
  now.lapped -= now.is_released[which];
  now.waits_for = NOTHING;
  return true;
}

void end_wave(Wave &wave) {
  for (u32 counter = 0; counter < COUNTERS; ++counter)
    wait(wave, counter, 0);
  wave.now.waits_for = EVER;
  if (wave.now.has_signalled)
    report(wave, Event::SIGNALLED_AND_ENDED);
  drop_out(wave, WORKGROUP, wave.now.has_signalled);
  if (!wave.group->barrier.members && wave.worker->dispatch->is_clustered) {
    wave.known.join(wave.group->barrier.gathered);
    drop_out(wave, CLUSTER, wave.group->has_signalled_cluster);
  }
  if (!--wave.cluster->live_waves)
    check_multicasts(wave);
}

// Each workgroup gets its own copy, as it does when its request comes late.
void request_multicast(Wave &wave, u32 mask) {
  if (!mask)
    return;
  u32 own = wave.group->number;
  if (!(mask >> own & 1) || mask >> wave.worker->dispatch->workgroups) {
    report(wave, Event::MULTICAST_MASK, mask, own);
    return;
  }
  Requests &requests = wave.cluster->multicasts[mask];
  ++requests.counts[own];
  requests.latest = {0, wave.number, wave.now.address};
}
