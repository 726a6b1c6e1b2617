/* How many teams and threads a launch gets. */
#pragma once
#include "core/queued.h"

enum {
  O2C_USUAL_THREADS = 256,
  O2C_FEWEST_THREADS = 64,      /* below this, a multiprocessor runs out of teams before threads */
  O2C_LONG_LOOP = 1 << 17,
  O2C_MOST_THREADS = 1 << 28,   /* along x without num_teams, so that a kernel may count them in 32 bits */
  O2C_MOST_ROWS = 65535,        /* teams along y or z, on every device */
  O2C_MOST_LAYERS = 64,         /* threads of a team along z */
  O2C_WIDE_ROW = 128,           /* a longer row is cut into warps */
  O2C_TURNS_FOR_A_FOLD = 32,    /* iterations of a thread, beside which its part in a fold costs little */
  O2C_TURNS_IN_A_BOX = 16,      /* the same for a nest, whose threads mostly take several rows at once */
  O2C_TURNS_IN_A_TEAM = 4,      /* iterations of a thread that repay its part in a larger team's barriers */
  O2C_BUSY_THREADS = 1024,      /* of a multiprocessor */
  O2C_LONG_ROW = 1024,
  O2C_WAVES = 8,                /* so many times the teams that fit at once even out their unequal work */
  O2C_GUESSED_EXTENT = 256,
  O2C_SCRATCH_BYTES = 256 << 20 /* for one launch, unless clauses ask for more */
};

typedef struct {
  o2c_size teams, threads, limit;
  /* Programs ask in one region how many threads there may be, and size arrays by that for the next.
     So it is no less than what a `parallel` with no clause gets, also in a kernel of one thread. */
  o2c_size promised;
  o2c_dimensions dimensions; /* their products are `teams` and `threads` */
} o2c_shape;

/* What a launch's arguments need for each team and thread. */
typedef struct {
  o2c_size team_bytes, thread_bytes;
  o2c_size most_threads; /* that the heap serves at once; 0 for any number */
  int has_scratch;
  int has_locals; /* some of the scratch memory stands in for the stack, which a card gives far more room */
} o2c_appetite;

/* Rounded up to 32 threads, which is how occupancy changes on every device. */
static o2c_size o2c_resident_teams(const o2c_lane *lane, const o2c_kernel *kernel, o2c_loaded *loaded, o2c_size threads) {
  o2c_size *known = &loaded->resident[o2c_least(o2c_divide_up(threads, 32), 32)], teams = O2C_LOAD(*known);
  if (teams) return teams;
  threads = o2c_least(o2c_round_up(threads, 32), loaded->max_threads);
  o2c_check(lane, o2c_driver_occupancy(lane->device, kernel, threads, &teams), "find the occupancy of", kernel->o2c_name);
  teams = o2c_most(teams, 1);
  O2C_STORE(*known, teams);
  return teams;
}

/* Half the usual size, if registers then leave room for clearly more threads. */
static o2c_size o2c_usual_threads(const o2c_lane *lane, const o2c_kernel *kernel, o2c_loaded *loaded) {
  if (loaded->max_threads < O2C_USUAL_THREADS) return loaded->max_threads;
  const o2c_size whole = 2 * o2c_resident_teams(lane, kernel, loaded, O2C_USUAL_THREADS);
  const o2c_size halved = o2c_resident_teams(lane, kernel, loaded, O2C_USUAL_THREADS / 2);
  return 8 * halved > 9 * whole ? O2C_USUAL_THREADS / 2 : O2C_USUAL_THREADS;
}

static o2c_size o2c_clause(const o2c_lane *lane, const char *name, o2c_count value, int otherwise) {
  if (value < 0) o2c_fail("in %s: %s is %lld, but must be positive", lane->function, name, value);
  return (o2c_size)(value ? value : otherwise);
}

/* Whether the launch wants a thread for each iteration. */
static int o2c_wants_threads(const o2c_grid *grid) { return grid->o2c_shape != O2C_TEAMS && grid->o2c_shape != O2C_ONE_TEAM; }

/* 0 if unknown. */
static o2c_size o2c_work(o2c_count iterations) {
  return iterations == O2C_UNKNOWN ? 0 : iterations < 1 ? 1 : (o2c_size)iterations;
}

/* Halves the teams' size until each multiprocessor has one. */
static o2c_size o2c_spread_threads(const o2c_device *device, o2c_size work, o2c_size threads, o2c_size fewest) {
  while (work && threads / 2 >= fewest && threads / 2 % device->warp == 0 && work / threads < device->multiprocessors)
    threads /= 2;
  return threads;
}

/* For a launch without num_threads. A program that sets a limit expects teams of that size. */
static o2c_size o2c_default_threads(const o2c_device *device, const o2c_loaded *loaded, const o2c_grid *grid,
                                    o2c_size teams, o2c_size limit) {
  o2c_size work = o2c_work(grid->o2c_threads_work), threads = limit ? limit : loaded->usual_threads;
  if (o2c_wants_threads(grid)) {
    /* A pass that gives a thread several iterations has made sure that the code never asks for its threads. */
    const o2c_size turns = teams && grid->o2c_batch != O2C_ANY_NUMBER ? o2c_least((o2c_size)grid->o2c_batch, O2C_TURNS_IN_A_TEAM) : 1;
    if (!work || (limit && turns == 1)) return threads;
    if (teams) work = o2c_divide_up(o2c_divide_up(work, teams), turns);
    else threads = o2c_spread_threads(device, work, threads, O2C_FEWEST_THREADS);
  } else if (!limit && !work) {
    return grid->o2c_shape == O2C_TEAMS ? O2C_USUAL_THREADS / 2 : O2C_USUAL_THREADS;
  } else if (!limit && grid->o2c_shape == O2C_ONE_TEAM) {
    threads = loaded->max_threads;
  }
  return work && work < threads ? o2c_round_up(work, device->warp) : threads;
}

/* Doubles the size of teams that would leave the device idle, as far as their loops have work for that. */
static o2c_size o2c_grown_threads(const o2c_device *device, const o2c_grid *grid, o2c_size teams, o2c_size threads, o2c_size most) {
  const o2c_size length = o2c_work(grid->o2c_extents[0]), busy = O2C_BUSY_THREADS * device->multiprocessors;
  if (!teams) teams = o2c_work(grid->o2c_teams_work);
  while (teams && teams < busy / threads && 2 * threads <= most && 2 * threads * O2C_TURNS_IN_A_TEAM <= length) threads *= 2;
  return threads;
}

/* Gives each of the teams so many turns, as far as that leaves `fewest` of them. */
static o2c_size o2c_with_turns(o2c_size teams, o2c_size turns, o2c_size fewest) {
  return o2c_least(teams, o2c_most(o2c_divide_up(teams, turns), fewest));
}

static o2c_size o2c_default_teams(const o2c_lane *lane, const o2c_kernel *kernel, o2c_loaded *loaded, const o2c_grid *grid,
                                  o2c_size threads, const o2c_appetite *appetite) {
  const o2c_device *device = lane->device;
  o2c_size teams = o2c_wants_threads(grid) ? o2c_divide_up(o2c_work(grid->o2c_threads_work), threads) : o2c_work(grid->o2c_teams_work);
  /* A card starts only so many teams in a second, whatever their size, so small ones take several iterations each. */
  const int are_small = grid->o2c_shape == O2C_TEAMS && 2 * threads <= O2C_USUAL_THREADS && grid->o2c_batch == 1 && !device->is_cpu;
  if (teams == 1 || (teams && !appetite->has_scratch && grid->o2c_batch == 1 && !are_small)) return teams;
  o2c_size resident = o2c_resident_teams(lane, kernel, loaded, threads);
  /* Programs index fixed arrays by the team number of a bare `teams`, so it gets a modest count. */
  if (!teams && grid->o2c_shape == O2C_TEAMS) resident = o2c_least(resident, 4);
  const o2c_size full = resident * device->multiprocessors;
  if (!teams) return full;
  if (!appetite->has_scratch && are_small) return o2c_with_turns(teams, O2C_USUAL_THREADS / threads, O2C_WAVES * full);
  if (!appetite->has_scratch) return o2c_with_turns(teams, (o2c_size)grid->o2c_batch, full);
  /* Over a long time teams drift apart, and then no longer find their neighbours' rows in the cache. */
  if (grid->o2c_shape == O2C_SPAN && !appetite->thread_bytes && !appetite->has_locals)
    return o2c_with_turns(teams, O2C_TURNS_IN_A_BOX, full);
  /* Each thread of a reduction pays for the fold, so a loop of light iterations gives up as many as half of them. */
  const o2c_size fewest = grid->o2c_batch > 1 && !device->is_cpu ? o2c_divide_up(resident, 2) * device->multiprocessors : full;
  return o2c_least(full, o2c_with_turns(teams, O2C_TURNS_FOR_A_FOLD, fewest));
}

/* A CPU runs a team's threads one after another, so a long loop gets teams of one thread, to each of
   which OpenCL kernels give one run of iterations. Several for a core even out unequal runs. */
static void o2c_shape_for_cpu(const o2c_device *device, o2c_shape *shape) {
  shape->threads = 1;
  shape->teams = 16 * device->multiprocessors;
}

/* Shares a team's threads out among the dimensions. A warp keeps to one row unless rows are short. */
static void o2c_shape_team(const o2c_size extents[3], o2c_size threads, o2c_size width, o2c_size block[3]) {
  const int is_cut = extents[0] > O2C_WIDE_ROW || extents[0] % 32 == 0;
  block[0] = o2c_least(is_cut ? width : extents[0], threads);
  block[1] = o2c_least(extents[1], threads / block[0]);
  block[2] = o2c_least(o2c_least(extents[2], O2C_MOST_LAYERS), threads / block[0] / block[1]);
  while (block[0] < extents[0] && 2 * block[0] * block[1] * block[2] <= threads) block[0] *= 2;
  if (extents[1] == 1 && extents[2] == 1) block[0] = threads;
}

/* Lays the teams and threads out over the iterations. With `is_bounded`, there may be no more teams than `shape` has. */
static void o2c_shape_box(const o2c_device *device, const o2c_grid *grid, int is_bounded, o2c_shape *shape) {
  o2c_size *const teams = shape->dimensions.grid, *const block = shape->dimensions.block;
  o2c_size extents[3], padded[3], room = is_bounded ? shape->teams : (o2c_size)-1;
  int i;
  for (i = 0; i < 3; i++) extents[i] = (o2c_size)(grid->o2c_extents[i] < 1 ? 1 : grid->o2c_extents[i]);
  for (i = 0; i < 3 && grid->o2c_threads_work == O2C_UNKNOWN; i++)
    if (grid->o2c_extents[i] == O2C_UNKNOWN) extents[i] = i ? O2C_MOST_THREADS : O2C_GUESSED_EXTENT;
  /* Reductions fold fastest in whole warps. */
  for (i = 0; i < 3; i++)
    for (padded[i] = is_bounded ? 1 : extents[i]; padded[i] < o2c_least(extents[i], 1024);) padded[i] *= 2;
  /* Teams that stride are out of step, so each fetches the sectors at its own edges. Wider ones have fewer edges. */
  o2c_shape_team(padded, shape->threads, is_bounded && extents[0] >= O2C_LONG_ROW ? O2C_WIDE_ROW : 32, block);
  for (i = 0; i < 3; i++) {
    const o2c_size most = i ? (o2c_size)O2C_MOST_ROWS : o2c_least(device->max_teams, O2C_MOST_THREADS / block[0]);
    teams[i] = o2c_least(o2c_divide_up(extents[i], block[i]), o2c_least(most, room));
    room /= teams[i];
  }
  shape->teams = teams[0] * teams[1] * teams[2];
  shape->threads = block[0] * block[1] * block[2];
}

static o2c_shape o2c_choose_shape(const o2c_lane *lane, const o2c_kernel *kernel, o2c_loaded *loaded, const o2c_grid *grid,
                                  const o2c_appetite *appetite) {
  const o2c_device *device = lane->device;
  const int league = grid->o2c_shape != O2C_ONE_TEAM;
  const o2c_size teams = o2c_clause(lane, "num_teams", grid->o2c_teams, league ? o2c_get_max_teams() : 1);
  const o2c_size threads = o2c_clause(lane, "num_threads", grid->o2c_threads, 0);
  const o2c_size limit = o2c_clause(lane, "thread_limit", grid->o2c_limit, league ? o2c_get_teams_thread_limit() : 0);
  const o2c_size budget = appetite->has_locals ? device->memory / 16 : o2c_least(O2C_SCRATCH_BYTES, device->memory / 16);
  o2c_shape shape;
  shape.limit = limit ? o2c_least(limit, loaded->max_threads) : loaded->max_threads;
  shape.threads = o2c_least(threads ? threads : o2c_default_threads(device, loaded, grid, teams, limit), shape.limit);
  if (grid->o2c_shape == O2C_TEAMS && !threads && !device->is_cpu)
    shape.threads = o2c_grown_threads(device, grid, teams, shape.threads, shape.limit);
  if (grid->o2c_shape == O2C_LANES && !teams)
    shape.threads = o2c_spread_threads(device, o2c_work(grid->o2c_threads_work),
                                       o2c_least(shape.threads, loaded->usual_threads), device->warp);
  /* Lanes fill a team before they start the next, so smaller teams leave fewer of a fixed number idle. */
  if (grid->o2c_shape == O2C_LANES && teams && grid->o2c_threads_work != O2C_UNKNOWN)
    shape.threads = o2c_least(shape.threads, o2c_round_up(o2c_divide_up(o2c_work(grid->o2c_threads_work), teams), device->warp));
  if (!threads && appetite->thread_bytes)
    shape.threads = o2c_least(shape.threads, o2c_most(budget / appetite->thread_bytes / o2c_most(teams, 1), 1));
  if (!threads && appetite->most_threads)
    shape.threads = o2c_least(shape.threads, o2c_most(appetite->most_threads / o2c_most(teams, 1), 1));
  shape.teams = teams ? teams : o2c_default_teams(lane, kernel, loaded, grid, shape.threads, appetite);
  const o2c_size work = grid->o2c_shape == O2C_COVER ? o2c_work(grid->o2c_threads_work) : 0;
  if (device->is_cpu && work >= O2C_LONG_LOOP && !teams && !threads && !limit)
    o2c_shape_for_cpu(device, &shape);
  const o2c_size team_bytes = appetite->team_bytes + shape.threads * appetite->thread_bytes;
  if (!teams && team_bytes) shape.teams = o2c_least(shape.teams, o2c_most(budget / team_bytes, 1));
  if (!teams && appetite->most_threads)
    shape.teams = o2c_least(shape.teams, o2c_most(appetite->most_threads / shape.threads, 1));
  if (!grid->o2c_teams) shape.teams = o2c_least(shape.teams, O2C_MOST_THREADS / shape.threads);
  shape.teams = o2c_least(shape.teams, o2c_least(device->max_teams, device->max_grid_threads / shape.threads));
  shape.promised = o2c_most(shape.threads, limit ? shape.limit : o2c_least(O2C_USUAL_THREADS, shape.limit));
  const o2c_dimensions line = {{shape.teams, 1, 1}, {shape.threads, 1, 1}};
  shape.dimensions = line;
  if (grid->o2c_shape == O2C_SPAN || grid->o2c_shape == O2C_EACH)
    o2c_shape_box(device, grid, teams || appetite->has_scratch || appetite->most_threads || grid->o2c_threads_work == O2C_UNKNOWN, &shape);
  return shape;
}
