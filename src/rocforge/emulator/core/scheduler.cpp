// Gives clusters to workers and turns to waves, and is the core's entry point.
// A worker hands control back to Python whenever it needs code or has a report,
// and goes on where it stopped.

#include "memory.h"
#include "repetition.h"

namespace {

// So often does Python get the chance to see Ctrl-C.
constexpr u64 STEPS_A_SLICE = 200'000;
// As on a GPU, only so many waves can wait for a workgroup that has yet to
// start.
constexpr u64 MAX_PARKED_WAVES = 4096;
// A cluster that polls for so long lets others run, even if it also counts.
constexpr u64 PATIENT_ROUNDS = 512;
constexpr u64 SHARED_ENTRIES = 1 << 21;

// Blames a wave that is running, if there is one, as the others wait for it.
void report_hang(Cluster &cluster, int event) {
  Wave *blamed = nullptr;
  for (u32 number = cluster.wave_count; number--;) {
    Wave &wave = cluster.waves[number];
    if (wave.now.waits_for != EVER &&
        (!blamed || blamed->now.waits_for || !wave.now.waits_for))
      blamed = &wave;
  }
  report(*blamed, event);
}

void park(Worker &worker, bool is_stuck) {
  if (worker.dispatch->is_parallel)
    return restart(worker);
  bool was_in_vain = is_stuck && worker.changes == worker.changes_at_start;
  worker.tries_in_vain =
      was_in_vain && worker.was_parked ? worker.tries_in_vain + 1 : 0;
  worker.current->turns = {};
  worker.parked.push(worker.current);
  worker.current = nullptr;
  if (worker.tries_in_vain >= worker.parked.size)
    report_hang(*worker.parked[0], Event::POLLS_GLOBAL);
}

bool choose_cluster(Worker &worker) {
  Launch &launch = *worker.launch;
  const Dispatch &dispatch = *worker.dispatch;
  worker.changes_at_start = worker.changes;
  worker.was_parked = false;
  if (worker.parked.size * dispatch.waves * dispatch.workgroups <
      MAX_PARKED_WAVES) {
    u64 index = __atomic_fetch_add(&launch.next_cluster, 1, __ATOMIC_RELAXED);
    if (index < launch.cluster_count) {
      worker.current = worker.spare ?: make_cluster(worker);
      worker.spare = nullptr;
      worker.idle_steps = 0;
      start_cluster(*worker.current, dispatch, index);
      return true;
    }
  }
  if (!worker.parked.size)
    return false;
  worker.current = worker.parked.take_first();
  return worker.was_parked = true;
}

void end_round(Worker &worker, Cluster &cluster) {
  auto &turns = cluster.turns;
  bool has_run = turns.has_run;
  turns.wave = turns.has_run = 0;
  turns.polling_rounds += !!turns.polls;
  turns.polls = 0;
  if (!cluster.live_waves) {
    destroy(worker.spare, *worker.dispatch);
    worker.spare = &cluster;
    worker.current = nullptr;
    worker.idle_steps = worker.tries_in_vain = 0;
  } else if (!has_run) {
    report_hang(cluster, Event::ALL_WAITING);
  } else if (has_repeated(worker, cluster)) {
    if (turns.global_loads)
      park(worker, true);
    else
      report_hang(cluster, turns.lds_loads ? Event::POLLS_LDS : Event::ENDLESS);
  } else if (turns.polling_rounds > PATIENT_ROUNDS) {
    park(worker, false);
  }
}

void advance(Worker &worker) {
  if (!worker.current && !choose_cluster(worker)) {
    worker.status = Status::DONE;
    return;
  }
  Cluster &cluster = *worker.current;
  auto &turns = cluster.turns;
  if (turns.wave == cluster.wave_count)
    return end_round(worker, cluster);
  Wave &wave = cluster.waves[turns.wave];
  turns.is_over = !try_resume(wave);
  if (!turns.is_over) {
    turns.has_run = true;
    take_turn(wave);
  }
  if (!turns.is_over)
    return;
  ++turns.wave;
  turns.steps = wave.now.yields = false;
  if (worker.idle_steps > (u64)worker.dispatch->step_limit &&
      cluster.live_waves)
    report_hang(cluster, Event::STEP_LIMIT);
}

} // namespace

Report &report(Wave &wave, int event, i64 first, i64 second, i64 third) {
  Worker &worker = *wave.worker;
  bool is_request = event == Event::DECODED && third;
  bool is_repeat = worker.reports.size &&
                   worker.reports.end()[-1].event == event &&
                   worker.reports.end()[-1].place.address == wave.now.address;
  u64 kind = event == Event::DECODED ? 256 + first : event;
  if (!is_request && (is_repeat || worker.muted[kind << 32 | wave.now.address]))
    return worker.overflow;
  Report made = {event, (i64)wave.cluster->steps};
  made.place = {(i64)wave.cluster->index, wave.number, wave.now.address};
  made.values[0] = first, made.values[1] = second, made.values[2] = third;
  worker.reports.push(made);
  if (worker.status == Status::RUNNING)
    worker.status = Status::REPORTED;
  return worker.reports.end()[-1];
}

void restart(Worker &worker) {
  worker.status = Status::RESTART;
  poke<i64>(worker.dispatch->stop, true);
}

EXPORT Launch *begin_launch(Dispatch *dispatch) {
  Launch *launch = make<Launch>();
  launch->dispatch = dispatch;
  launch->cluster_count = (u64)dispatch->clusters[0] * dispatch->clusters[1] *
                          dispatch->clusters[2];
  if (dispatch->is_parallel) {
    u64 capacity = SHARED_ENTRIES;
    for (i64 i = 0; i < dispatch->region_count; ++i)
      capacity += ((Region *)dispatch->regions)[i].size / 64;
    capacity = min<u64>(capacity, 1 << 26);
    launch->ledger.entries = {make<Entry>(capacity), 0, (u32)capacity};
    launch->ledger.is_shared = true;
  }
  clear(launch->ledger);
  return launch;
}

// With `restores`, global memory gets back what it held before the launch.
EXPORT void end_launch(Launch *launch, bool restores) {
  for (Tracking *tracking : launch->trackings)
    finish_tracking(tracking, restores);
  launch->trackings.destroy();
  clear(launch->ledger);
  launch->ledger.entries.destroy();
  free(launch);
}

EXPORT Worker *begin_worker(Launch *launch) {
  Worker *worker = make<Worker>();
  worker->launch = launch;
  worker->dispatch = launch->dispatch;
  return worker;
}

// Gives the instructions that the worker has run.
EXPORT u64 end_worker(Worker *worker) {
  u64 steps = worker->steps;
  worker->parked.push(worker->current);
  worker->parked.push(worker->spare);
  for (Cluster *cluster : worker->parked)
    destroy(cluster, *worker->dispatch);
  worker->parked.destroy();
  worker->reports.destroy();
  worker->muted.destroy();
  free(worker);
  return steps;
}

EXPORT int run_worker(Worker *worker) {
  worker->status = Status::RUNNING;
  worker->reports.size = 0;
  for (u64 end = worker->steps + STEPS_A_SLICE;
       worker->status == Status::RUNNING && worker->steps < end;) {
    if (peek(worker->dispatch->stop))
      return Status::RESTART;
    advance(*worker);
  }
  return worker->status;
}

// One of the reports of the last run, or null after the last.
EXPORT Report *get_report(Worker *worker, u32 number) {
  return number < worker->reports.size ? &worker->reports[number] : nullptr;
}

// The same event at the same instruction will not be reported again.
EXPORT void mute(Worker *worker, const Report *made) {
  u64 kind =
      made->event == Event::DECODED ? 256 + made->values[0] : made->event;
  worker->muted[kind << 32 | made->place.address] = true;
}

// The first wave of the cluster that the worker has stopped in.
EXPORT void view_wave(Worker *worker, WaveView *view) {
  Wave &wave = worker->current->waves[0];
  *view = {(i64)&wave.next, (i64)wave.file, (i64)wave.conditions,
           (i64)wave.group->lds, (i64)wave.group->undefined_lds};
}
