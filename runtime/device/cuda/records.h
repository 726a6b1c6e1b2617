/* Copies between neighbouring records of an array and shared memory, in which each thread of the block has one.
   Neighbouring threads move neighbouring pieces. Every thread of the block makes each call. */
#pragma once
#include "device/cuda/wide.h"

/* Goes through the pieces that a thread moves, where each record has `length` of them in a slot of `pitch`. */
template <int o2c_threads> struct o2c_record_cursor {
  int o2c_length, o2c_pitch, o2c_column, o2c_slot;

  __device__ o2c_record_cursor(int o2c_in_each, int o2c_apart)
      : o2c_length(o2c_in_each), o2c_pitch(o2c_apart), o2c_column(threadIdx.x % o2c_in_each),
        o2c_slot(threadIdx.x / o2c_in_each * o2c_apart + o2c_column) {}

  /* The place in shared memory of one piece, and then of the one that lies `threads` further on. */
  __device__ int o2c_next() {
    const int o2c_place = o2c_slot;
    o2c_slot += o2c_threads / o2c_length * o2c_pitch + o2c_threads % o2c_length;
    o2c_column += o2c_threads % o2c_length;
    if (o2c_column >= o2c_length) o2c_column -= o2c_length, o2c_slot += o2c_pitch - o2c_length;
    return o2c_place;
  }
};

/* Shared memory has `room` pieces for each thread. A thread starts several loads before it waits for one. */
template <int o2c_threads, int o2c_room, class o2c_t>
O2C_ON_DEVICE void o2c_load_pieces(o2c_t *o2c_shared, const o2c_t *o2c_from, int o2c_count, int o2c_length, int o2c_pitch) {
  enum { o2c_turns = o2c_room < 12 ? o2c_room : 8 };
  o2c_record_cursor<o2c_threads> o2c_cursor(o2c_length, o2c_pitch);
  o2c_from += threadIdx.x;
  const int o2c_left = o2c_count * o2c_length - (int)threadIdx.x;
  for (int o2c_first = 0; o2c_first < o2c_length && o2c_first < o2c_room; o2c_first += o2c_turns) {
    o2c_t o2c_own[o2c_turns] = {};
    O2C_UNROLL
    for (int o2c_turn = 0; o2c_turn < o2c_turns; o2c_turn++)
      if ((o2c_first + o2c_turn) * o2c_threads < o2c_left) o2c_own[o2c_turn] = o2c_from[(o2c_first + o2c_turn) * o2c_threads];
    O2C_UNROLL
    for (int o2c_turn = 0; o2c_turn < o2c_turns; o2c_turn++) {
      const int o2c_place = o2c_cursor.o2c_next();
      if ((o2c_first + o2c_turn) * o2c_threads < o2c_left) o2c_shared[o2c_place] = o2c_own[o2c_turn];
    }
  }
}

template <int o2c_threads, int o2c_room, class o2c_t>
O2C_ON_DEVICE void o2c_store_pieces(o2c_t *o2c_to, const o2c_t *o2c_shared, int o2c_count, int o2c_length, int o2c_pitch) {
  o2c_record_cursor<o2c_threads> o2c_cursor(o2c_length, o2c_pitch);
  o2c_to += threadIdx.x;
  const int o2c_left = o2c_count * o2c_length - (int)threadIdx.x;
  for (int o2c_turn = 0; o2c_turn < o2c_length && o2c_turn < o2c_room; o2c_turn++) {
    const int o2c_place = o2c_cursor.o2c_next();
    if (o2c_turn * o2c_threads < o2c_left) o2c_to[o2c_turn * o2c_threads] = o2c_shared[o2c_place];
  }
}

/* `count` rows of `length` numbers. In shared memory they lie an odd distance apart, which spreads the threads over the banks. */
template <class o2c_t, int o2c_threads, int o2c_room>
O2C_ON_DEVICE void o2c_load_records(o2c_t (&o2c_rows)[o2c_threads][o2c_room], const o2c_t *o2c_from, int o2c_count, int o2c_length) {
  o2c_load_pieces<o2c_threads, o2c_room>((o2c_t *)o2c_rows, o2c_from, o2c_count, o2c_length, o2c_length | 1);
}
template <class o2c_t, int o2c_threads, int o2c_room>
O2C_ON_DEVICE void o2c_store_records(o2c_t *o2c_to, const o2c_t (&o2c_rows)[o2c_threads][o2c_room], int o2c_count, int o2c_length) {
  o2c_store_pieces<o2c_threads, o2c_room>(o2c_to, (const o2c_t *)o2c_rows, o2c_count, o2c_length, o2c_length | 1);
}

/* `count` structs. */
template <class o2c_t, int o2c_threads>
O2C_ON_DEVICE void o2c_load_records(o2c_t (&o2c_structs)[o2c_threads], const o2c_t *o2c_from, int o2c_count) {
  typedef o2c_wide<alignof(o2c_t)> o2c_piece;
  enum { o2c_length = sizeof(o2c_t) / sizeof(o2c_piece) };
  o2c_load_pieces<o2c_threads, o2c_length>((o2c_piece *)o2c_structs, (const o2c_piece *)o2c_from, o2c_count, o2c_length, o2c_length);
}
template <class o2c_t, int o2c_threads>
O2C_ON_DEVICE void o2c_store_records(o2c_t *o2c_to, const o2c_t (&o2c_structs)[o2c_threads], int o2c_count) {
  typedef o2c_wide<alignof(o2c_t)> o2c_piece;
  enum { o2c_length = sizeof(o2c_t) / sizeof(o2c_piece) };
  o2c_store_pieces<o2c_threads, o2c_length>((o2c_piece *)o2c_to, (const o2c_piece *)o2c_structs, o2c_count, o2c_length, o2c_length);
}

/* For records of which the block may store only what it changes, since a kernel in another stream may be storing the
   rest. `seen` is as large as a record. It gets the pieces that this thread has just loaded. */
template <class o2c_t, class o2c_slot, int o2c_threads>
O2C_ON_DEVICE void o2c_note_records(o2c_t *o2c_seen, const o2c_slot (&o2c_shared)[o2c_threads], int o2c_count) {
  typedef o2c_wide<alignof(o2c_t)> o2c_piece;
  enum { o2c_length = sizeof(o2c_t) / sizeof(o2c_piece) };
  o2c_record_cursor<o2c_threads> o2c_cursor(o2c_length, sizeof(o2c_slot) / sizeof(o2c_piece));
  O2C_UNROLL
  for (int o2c_turn = 0; o2c_turn < o2c_length; o2c_turn++) {
    const int o2c_place = o2c_cursor.o2c_next();
    if (o2c_turn * o2c_threads + (int)threadIdx.x < o2c_count * o2c_length)
      ((o2c_piece *)o2c_seen)[o2c_turn] = ((const o2c_piece *)o2c_shared)[o2c_place];
  }
}

template <class o2c_t, class o2c_slot, int o2c_threads>
O2C_ON_DEVICE void o2c_store_changed_records(void *o2c_to, const o2c_slot (&o2c_shared)[o2c_threads], int o2c_count, const o2c_t *o2c_seen) {
  typedef o2c_wide<alignof(o2c_t)> o2c_piece;
  enum { o2c_length = sizeof(o2c_t) / sizeof(o2c_piece) };
  o2c_record_cursor<o2c_threads> o2c_cursor(o2c_length, sizeof(o2c_slot) / sizeof(o2c_piece));
  O2C_UNROLL
  for (int o2c_turn = 0; o2c_turn < o2c_length; o2c_turn++) {
    const int o2c_place = o2c_cursor.o2c_next(), o2c_number = o2c_turn * o2c_threads + (int)threadIdx.x;
    if (o2c_number >= o2c_count * o2c_length) break;
    const o2c_piece o2c_now = ((const o2c_piece *)o2c_shared)[o2c_place], o2c_before = ((const o2c_piece *)o2c_seen)[o2c_turn];
    bool o2c_differs = false;
    for (unsigned o2c_word = 0; o2c_word < sizeof(o2c_piece) / 4; o2c_word++)
      o2c_differs |= o2c_now.o2c_at[o2c_word] != o2c_before.o2c_at[o2c_word];
    if (o2c_differs) ((o2c_piece *)o2c_to)[o2c_number] = o2c_now;
  }
}
