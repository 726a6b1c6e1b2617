// Which accesses of a launch happen before which, by CUDA's memory model. Barriers order a block,
// __syncwarp orders lanes, and a release orders its past before the future of any acquire that reads it.
// A release is a fence and then an atomic or volatile store; an acquire is such a load and then a fence.
//
// A grid has too many threads for vector clocks over threads. So each address that is released to has
// a log of releases, and what a thread knows is how far it has read in each log.
#pragma once
#include "report.h"

namespace {

// When an access was made. A block's time advances at each barrier, warp function and fence.
struct Moment {
  unsigned block, time;
  uint16_t thread;
};

struct LogPosition {
  Address log;
  unsigned position;
};

class Knowledge {
public:
  List<LogPosition> positions;
  // Past `most_logs`, a thread is taken to know everything, which can only hide a race.
  bool is_total;

  void learn(LogPosition news) {
    for (LogPosition &known : positions) {
      if (known.log != news.log) continue;
      if (known.position < news.position) known.position = news.position;
      return;
    }
    if (positions.length < most_logs) positions.push(news);
    else is_total = true;
  }
  void learn(const Knowledge &other) {
    if ((is_total |= other.is_total)) return;
    for (LogPosition news : other.positions) learn(news);
  }
  void forget() { positions.length = is_total = false; }

private:
  static constexpr size_t most_logs = 64;
};

class Order {
public:
  Moment now(unsigned thread) const { return {block, time, (uint16_t)thread}; }

  // A store that releases is itself among what it releases.
  Moment of_atomic_store(unsigned thread) const {
    const unsigned fenced = threads[thread].fence_time;
    return {block, fenced > barrier_time ? fenced - 1 : time, (uint16_t)thread};
  }

  void begin_launch() {
    for (Knowledge &log : logs) free(log.positions.items);
    logs.length = releases.length = 0;
    log_at.clear();
    last_release.clear();
  }

  void begin_block(unsigned size) {
    block++;
    time = 1;
    barrier_time = 0;
    common.forget();
    for (unsigned i = 0; i < size; i++) {
      threads[i].known.forget();
      threads[i].unfenced.forget();
      threads[i].fence_time = 0;
      if (threads[i].has_met_lanes) memset(threads[i].lane_times, 0, sizeof threads[i].lane_times);
      threads[i].has_met_lanes = false;
    }
  }

  void barrier(unsigned size) {
    barrier_time = ++time;
    for (unsigned i = 0; i < size; i++) {
      common.learn(threads[i].known);
      common.learn(threads[i].unfenced);
      threads[i].known.forget();
      threads[i].unfenced.forget();
    }
  }

  // `first` is the thread in lane 0.
  void meet(unsigned first, Bits lanes) {
    State &leader = threads[first + __builtin_ctzll(lanes)];
    time++;
    for (Bits rest = lanes; rest; rest &= rest - 1) {
      const State &other = threads[first + __builtin_ctzll(rest)];
      for (int lane = 0; lane < 64; lane++)
        if (leader.lane_times[lane] < other.lane_times[lane]) leader.lane_times[lane] = other.lane_times[lane];
      leader.lane_times[__builtin_ctzll(rest)] = time;
      leader.known.learn(other.known);
    }
    for (Bits rest = lanes; rest; rest &= rest - 1) {
      State &other = threads[first + __builtin_ctzll(rest)];
      memmove(other.lane_times, leader.lane_times, sizeof other.lane_times);
      other.known.learn(leader.known);
      other.has_met_lanes = true;
    }
  }

  void fence(unsigned thread) {
    State &self = threads[thread];
    self.fence_time = ++time;
    self.known.learn(self.unfenced);
    self.unfenced.forget();
  }

  void load(unsigned thread, Address address) {
    if (const unsigned *index = log_at.find(address)) threads[thread].unfenced.learn(logs[*index - 1]);
  }

  void store(unsigned thread, Address address) {
    const State &self = threads[thread];
    if (!self.fence_time) return;
    unsigned &index = log_at[address];
    if (!index) logs.push({}), index = (unsigned)logs.length;
    Knowledge &log = logs[index - 1];
    publish(address, thread, self.fence_time);
    publish(address, whole_block, barrier_time);
    const unsigned first = thread - thread % o2c_emu_warp_size;
    for (int lane = 0; self.has_met_lanes && lane < o2c_emu_warp_size; lane++)
      publish(address, first + lane, self.lane_times[lane]);
    log.learn({address, (unsigned)releases.length});
    log.learn(self.known);
    log.learn(common);
  }

  bool is_before(Moment earlier, unsigned thread) const {
    const State &self = threads[thread];
    if (earlier.block == block) {
      if (earlier.thread == thread || earlier.time < barrier_time) return true;
      const unsigned lanes = o2c_emu_warp_size;
      if (earlier.thread / lanes == thread / lanes && earlier.time < self.lane_times[earlier.thread % lanes]) return true;
    }
    return includes(self.known, earlier) || includes(common, earlier);
  }

private:
  static constexpr unsigned whole_block = max_block_threads;

  struct State {
    Knowledge known;
    Knowledge unfenced; // what its loads have read, which counts from its next fence on
    unsigned fence_time;
    // It comes after what each lane of its warp did before these times.
    unsigned lane_times[64];
    bool has_met_lanes;
  } threads[max_block_threads];
  Knowledge common; // what the block knew at its last barrier
  unsigned block, time, barrier_time;

  // All that one thread or block did before a time. Its index from 1 is its position in its log.
  struct Release {
    unsigned time, previous;
  };
  List<Release> releases;
  // By log, block and thread, the newest release.
  HashTable last_release;
  // What a reader of each log's newest value learns.
  List<Knowledge> logs;
  HashTable log_at;

  static Bits key(Address log, unsigned of_block, unsigned thread) { return mix(mix(log, of_block), thread); }

  void publish(Address log, unsigned thread, unsigned before) {
    if (!before) return;
    unsigned &last = last_release[key(log, block, thread)];
    if (last && releases[last - 1].time >= before) return;
    releases.push({before, last});
    last = (unsigned)releases.length;
  }

  bool is_released(LogPosition known, Moment earlier, unsigned by) const {
    const unsigned *last = last_release.find(key(known.log, earlier.block, by));
    unsigned index = last ? *last : 0;
    while (index > known.position) index = releases[index - 1].previous;
    return index && earlier.time < releases[index - 1].time;
  }

  bool includes(const Knowledge &knowledge, Moment earlier) const {
    for (LogPosition known : knowledge.positions)
      if (is_released(known, earlier, earlier.thread) || is_released(known, earlier, whole_block)) return true;
    return knowledge.is_total;
  }
} order;

} // namespace
