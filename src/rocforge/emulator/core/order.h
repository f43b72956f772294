// What is ordered before what.
//
// An access is named by its wave, its counter and its place in that counter's
// sequence. A clock says, for each wave and counter of one cluster, how far the
// sequence is known to be done. Waits advance a wave's own part, and barriers
// and flags hand clocks on. What is known of other clusters is a graph of their
// releases, which is searched only when their accesses really meet.

#pragma once

#include "support.h"

constexpr u32 COUNTERS = Counter::INSTANT + 1;
constexpr u32 NO_CLUSTER = ~0u;

// What a wave knew when it wrote a flag. One of no cluster only joins two.
struct Release {
  u32 references, cluster;
  Release *parents[2];
  u32 clock[];
};

inline Release *retain(Release *release) {
  if (release)
    __atomic_add_fetch(&release->references, 1, __ATOMIC_RELAXED);
  return release;
}

inline void drop(Release *release) {
  if (!release)
    return;
  List<Release *> others = {}; // a chain may be too long for recursion
  while (release) {
    Release *next = nullptr;
    if (!__atomic_sub_fetch(&release->references, 1, __ATOMIC_ACQ_REL)) {
      next = release->parents[0];
      if (release->parents[1])
        others.push(release->parents[1]);
      free(release);
    }
    release = next || !others.size ? next : others[--others.size];
  }
  others.destroy();
}

inline void assign(Release *&holder, Release *release) {
  retain(release);
  drop(holder);
  holder = release;
}

inline Release *make_release(u32 cluster, u32 clock_size) {
  auto *release = (Release *)make<u8>(sizeof(Release) + 4 * clock_size);
  release->references = 1;
  release->cluster = cluster;
  return release;
}

inline bool includes(Release *a, Release *b) {
  return a && (a == b || a->parents[0] == b || a->parents[1] == b);
}

inline void unite(Release *&holder, Release *other) {
  if (!other || includes(holder, other))
    return;
  if (!holder || includes(other, holder))
    return assign(holder, other);
  Release *both = make_release(NO_CLUSTER, 0);
  both->parents[0] = holder;
  both->parents[1] = retain(other);
  holder = both;
}

INLINE void join_clocks(u32 *__restrict into, const u32 *__restrict from,
                        u32 size) {
  using Part = u32 __attribute__((vector_size(4 * COUNTERS)));
#pragma clang loop unroll(disable)
  for (u32 i = 0; i < size; i += COUNTERS)
    store(into + i, __builtin_elementwise_max(load<Part>(into + i),
                                              load<Part>(from + i)));
}

// A search of the graph of releases, which goes on where it last stopped.
struct Search {
  List<Release *> roots, frontier;
  Map<bool> seen;
  Map<u32 *> clocks;
};

struct Knowledge {
  u32 *clock, size;
  Release *foreign;
  Search *search;

  void reset(u32 clock_size) {
    forget();
    size = clock_size;
    if (!clock)
      clock = make<u32>(size);
    memset(clock, 0, 4 * size);
  }

  void join(const Knowledge &other) {
    join_clocks(clock, other.clock, size);
    if (other.foreign)
      unite(foreign, other.foreign);
  }

  void acquire(Release *release, u32 own_cluster) {
    if (release->cluster != own_cluster)
      return unite(foreign, release);
    join_clocks(clock, release->clock, size);
    unite(foreign, release->parents[0]);
  }

  // An update of a flag also passes on the `earlier` release.
  Release *release(u32 own_cluster, Release *earlier) {
    Release *made = make_release(own_cluster, size);
    memcpy(made->clock, clock, 4 * size);
    Knowledge passed = {made->clock, size, retain(foreign), nullptr};
    if (earlier)
      passed.acquire(earlier, own_cluster);
    made->parents[0] = passed.foreign;
    return made;
  }

  OUTLINE bool has_heard(u32 cluster, u32 index, u32 sequence) {
    if (!foreign)
      return false;
    Search &s = *(search = search ? search : make<Search>());
    if (!s.roots.size || s.roots[s.roots.size - 1] != foreign) {
      s.roots.push(retain(foreign));
      s.frontier.push(foreign);
    }
    for (;;) {
      if (u32 *found = s.clocks[cluster]; found && found[index] >= sequence)
        return true;
      if (!s.frontier.size)
        return false;
      Release *release = s.frontier[--s.frontier.size];
      if (s.seen[(u64)release])
        continue;
      s.seen[(u64)release] = true;
      for (Release *parent : release->parents)
        if (parent)
          s.frontier.push(parent);
      if (release->cluster != NO_CLUSTER) {
        u32 *&joined = s.clocks[release->cluster];
        joined = joined ? joined : make<u32>(size);
        join_clocks(joined, release->clock, size);
      }
    }
  }

  OUTLINE void forget() {
    assign(foreign, nullptr);
    if (!search)
      return;
    for (Release *root : search->roots)
      drop(root);
    for (auto &item : search->clocks)
      free(item.value);
    search->roots.destroy();
    search->frontier.destroy();
    search->seen.destroy();
    search->clocks.destroy();
    free(search);
    search = nullptr;
  }

  void destroy() {
    forget();
    free(clock);
    clock = nullptr;
  }
};
