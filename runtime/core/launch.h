/* Kernel launches. */
#pragma once
#include "core/constructs.h"
#include "core/grid.h"

enum { O2C_LANE_PARTIALS = 256 << 10 };

/* Those that are parameters. */
static int o2c_ambient_count(const o2c_kernel *kernel) {
  const o2c_ambient *each = kernel->o2c_ambients;
  while (each && each->o2c_kind != O2C_AMBIENT_END && each->o2c_kind < O2C_AMBIENT_STACK) each++;
  return (int)(each - kernel->o2c_ambients);
}

/* Gives the device the stack and the heap that the kernel needs, and notes what then bounds its grid. */
static void o2c_weigh_ambients(const o2c_lane *lane, const o2c_kernel *kernel, o2c_appetite *appetite) {
  const o2c_ambient *each;
  for (each = kernel->o2c_ambients; each && each->o2c_kind != O2C_AMBIENT_END; each++) {
    o2c_size heap_bytes = 0;
    if (each->o2c_kind == O2C_AMBIENT_PER_THREAD) appetite->thread_bytes += each->o2c_bytes;
    if (each->o2c_kind == O2C_AMBIENT_PER_TEAM) appetite->team_bytes += each->o2c_bytes;
    if (each->o2c_kind == O2C_AMBIENT_PER_THREAD || each->o2c_kind == O2C_AMBIENT_PER_TEAM)
      appetite->has_scratch = appetite->has_locals = 1;
    if (each->o2c_kind == O2C_AMBIENT_STACK)
      o2c_check(lane, o2c_driver_raise_stack(lane->device, each->o2c_bytes), "reserve a stack for", each->o2c_key);
    if (each->o2c_kind == O2C_AMBIENT_HEAP)
      o2c_check(lane, o2c_driver_raise_heap(lane->device, &heap_bytes), "reserve a heap for", kernel->o2c_name);
    /* Half is left for the allocator's own waste, and for what earlier kernels hold. */
    if (heap_bytes) appetite->most_threads = o2c_most(heap_bytes / 2 / each->o2c_bytes, 1);
  }
}

/* The function that may overflow the kernel's stack, or null. */
static const char *o2c_recursive_function(const o2c_kernel *kernel) {
  const o2c_ambient *each = kernel->o2c_ambients;
  while (each && each->o2c_kind != O2C_AMBIENT_END && each->o2c_kind != O2C_AMBIENT_STACK) each++;
  return each ? each->o2c_key : NULL;
}

/* The caller holds the program's lock. */
static void o2c_load_first(o2c_lane *lane, const o2c_kernel *kernel, o2c_loaded *loaded) {
  const int count = o2c_ambient_count(kernel);
  int i;
  o2c_check(lane, o2c_driver_load(lane->device, kernel, loaded), "load", kernel->o2c_name);
  loaded->usual_threads = o2c_usual_threads(lane, kernel, loaded);
  loaded->variables = O2C_NEW(const o2c_variable *, (o2c_size)count);
  for (i = 0; i < count; i++) {
    const o2c_ambient *ambient = &kernel->o2c_ambients[i];
    if (ambient->o2c_kind == O2C_AMBIENT_STATIC) loaded->variables[i] = o2c_static_local(lane, ambient);
    if (ambient->o2c_kind != O2C_AMBIENT_VARIABLE) continue;
    loaded->variables[i] = o2c_find_variable(o2c_all.variables, ambient->o2c_key);
    if (!loaded->variables[i])
      o2c_fail("in %s: `%s` uses `%s`, but no translated file of the program defines it as `declare target`",
               lane->function, kernel->o2c_name, ambient->o2c_key);
  }
  O2C_STORE(loaded->ready, 1);
}

static o2c_loaded *o2c_load_kernel(o2c_lane *lane, o2c_kernel *kernel) {
  const int number = lane->device->number;
  o2c_loaded *each = (o2c_loaded *)O2C_LOAD(kernel->o2c_cache);
  if (each && O2C_LOAD(each[number].ready)) return &each[number];
  o2c_hold(&o2c_program_lock);
  if (!kernel->o2c_cache) O2C_STORE(kernel->o2c_cache, (void *)O2C_NEW(o2c_loaded, (o2c_size)o2c_all.device_count));
  each = (o2c_loaded *)kernel->o2c_cache;
  if (!each[number].ready) o2c_load_first(lane, kernel, &each[number]);
  o2c_let_go(&o2c_program_lock);
  return &each[number];
}

/* Returns the number of arguments. */
static int o2c_weigh_arguments(const o2c_lane *lane, const o2c_arg *args, o2c_appetite *appetite) {
  int count;
  for (count = 0; args[count].o2c_kind != O2C_ARG_END; count++) {
    const o2c_arg *arg = &args[count];
    if (o2c_is_negative(arg->o2c_bytes))
      o2c_fail("in %s: `%s` would take %zu bytes: its length is negative", lane->function, arg->o2c_name, arg->o2c_bytes);
    if (arg->o2c_kind == O2C_ARG_PER_THREAD) appetite->thread_bytes += arg->o2c_bytes;
    else if (arg->o2c_kind == O2C_ARG_PER_TEAM || arg->o2c_kind == O2C_ARG_PARTIALS) appetite->team_bytes += arg->o2c_bytes;
    else continue;
    appetite->has_scratch = 1;
  }
  return count;
}

static void o2c_pass_scratch(o2c_lane *lane, const char *name, o2c_size header, o2c_size count, o2c_size bytes,
                             o2c_parameter *parameter) {
  if (bytes > (o2c_size)-1 / 4 / count)
    o2c_fail("in %s: out of memory on device %d: `%s` needs %zu times %zu bytes", lane->function, lane->device->number,
             name, count, bytes);
  parameter->scratch = o2c_allocate(lane, name, header + count * bytes);
  parameter->pointer = parameter->anchor = parameter->scratch.address;
}

/* Kernels leave the counter zero, so the lane's own block is cleared only once. It serves one
   reduction of a launch, if that is small enough. */
static void o2c_pass_partials(o2c_lane *lane, const o2c_arg *arg, o2c_size teams, int *lane_block_used,
                              o2c_parameter *parameter) {
  const o2c_size bytes = o2c_round_up(arg->o2c_bytes, 4);
  if (*lane_block_used || bytes > (O2C_LANE_PARTIALS - O2C_PARTIALS_HEADER) / teams) {
    o2c_pass_scratch(lane, arg->o2c_name, O2C_PARTIALS_HEADER, teams, bytes, parameter);
    o2c_zero(lane, arg->o2c_name, parameter->pointer, O2C_PARTIALS_HEADER);
    return;
  }
  if (!lane->partials.address) {
    lane->partials = o2c_allocate(lane, arg->o2c_name, O2C_LANE_PARTIALS);
    o2c_zero(lane, arg->o2c_name, lane->partials.address, O2C_PARTIALS_HEADER);
  }
  parameter->pointer = parameter->anchor = lane->partials.address;
  *lane_block_used = 1;
}

static void o2c_pass_mapped(o2c_lane *lane, const o2c_plan *plan, const o2c_arg *arg, o2c_parameter *parameter) {
  const o2c_size index = ((o2c_address)arg->o2c_through - (o2c_address)plan->maps) / sizeof(o2c_map);
  if (index >= (o2c_size)plan->count)
    o2c_fail("in %s: the map of `%s` is not in its region's list", lane->function, arg->o2c_name);
  const o2c_item *item = &plan->items[index];
  parameter->pointer = (o2c_address)arg->o2c_address + item->shift;
  parameter->anchor = item->anchor;
  if (!item->anchor) o2c_translate(lane->device, plan, (o2c_address)arg->o2c_address, parameter);
}

/* Whether omp_target_alloc gave the memory, whose block this then stores. */
static int o2c_find_allocation(o2c_device *device, o2c_address address, o2c_block *block) {
  o2c_hold(&device->pool);
  const o2c_allocation *allocation = (const o2c_allocation *)o2c_at_or_before(device->allocations, address);
  const int is_allocated = allocation && address - allocation->block.address < allocation->block.bytes;
  if (is_allocated) *block = allocation->block;
  o2c_let_go(&device->pool);
  return is_allocated;
}

static void o2c_pass_arguments(o2c_lane *lane, const o2c_plan *plan, const o2c_arg *arg, o2c_shape shape) {
  o2c_parameter *parameter = lane->parameters;
  int lane_block_used = 0;
  o2c_block known;
  for (; arg->o2c_kind != O2C_ARG_END; arg++, parameter++) {
    const o2c_address address = (o2c_address)arg->o2c_address;
    switch (arg->o2c_kind) {
    case O2C_ARG_VALUE:
      parameter->value = (const void *)address;
      parameter->bytes = arg->o2c_bytes;
      break;
    case O2C_ARG_MAPPED: o2c_pass_mapped(lane, plan, arg, parameter); break;
    case O2C_ARG_LOOKUP: o2c_translate(lane->device, plan, address, parameter); break;
    case O2C_ARG_DEVICE: parameter->pointer = parameter->anchor = address; break;
    case O2C_ARG_COPY:
      o2c_pass_scratch(lane, arg->o2c_name, 0, 1, arg->o2c_bytes, parameter);
      o2c_upload(lane, arg->o2c_name, parameter->pointer, address, arg->o2c_bytes, 0);
      break;
    case O2C_ARG_PER_TEAM: o2c_pass_scratch(lane, arg->o2c_name, 0, shape.teams, arg->o2c_bytes, parameter); break;
    case O2C_ARG_PER_THREAD:
      o2c_pass_scratch(lane, arg->o2c_name, 0, shape.teams * shape.threads, arg->o2c_bytes, parameter);
      break;
    case O2C_ARG_CLEARED:
      o2c_pass_scratch(lane, arg->o2c_name, 0, 1, arg->o2c_bytes, parameter);
      o2c_zero(lane, arg->o2c_name, parameter->pointer, arg->o2c_bytes);
      break;
    case O2C_ARG_PARTIALS: o2c_pass_partials(lane, arg, shape.teams, &lane_block_used, parameter); break;
    default: o2c_fail("in %s: `%s` is an argument of an unknown kind", lane->function, arg->o2c_name);
    }
    /* Memory that the runtime does not know may be managed or page-locked. */
    if (address && parameter->pointer == address && !o2c_queued.task && !o2c_find_allocation(lane->device, address, &known))
      o2c_queued.shares_memory = 1;
  }
}

/* Of a linked variable, only a section may be present. */
static void o2c_pass_variable(o2c_device *device, const o2c_variable *variable, o2c_parameter *parameter) {
  if (o2c_memory_is_shared()) {
    parameter->pointer = parameter->anchor = variable->address;
    return;
  }
  o2c_hold(&device->table);
  const o2c_entry *entry = o2c_overlapping(device, variable->address, variable->address + variable->bytes);
  if (entry) {
    parameter->pointer = variable->address + entry->shift;
    parameter->anchor = entry->range.key + entry->shift;
  }
  o2c_let_go(&device->table);
}

static void o2c_pass_ambient(o2c_lane *lane, const o2c_ambient *ambient, const o2c_variable *variable, o2c_shape shape,
                             o2c_parameter *parameter) {
  o2c_device *device = lane->device;
  const int kind = ambient->o2c_kind;
  if (kind == O2C_AMBIENT_PER_TEAM || kind == O2C_AMBIENT_PER_THREAD) {
    const o2c_size count = kind == O2C_AMBIENT_PER_TEAM ? shape.teams : shape.teams * shape.threads;
    o2c_pass_scratch(lane, ambient->o2c_key, 0, count, ambient->o2c_bytes, parameter);
  } else if (kind == O2C_AMBIENT_VARIABLE) {
    o2c_use_data(lane, variable->address, variable->address + variable->bytes, 0);
    o2c_pass_variable(device, variable, parameter);
  } else if (kind == O2C_AMBIENT_STATIC) {
    parameter->pointer = parameter->anchor = variable->address;
  } else {
    parameter->number = kind == O2C_AMBIENT_DEVICE_NUM    ? device->number
                        : kind == O2C_AMBIENT_NUM_DEVICES ? o2c_all.device_count
                        : kind == O2C_AMBIENT_MAX_TEAMS   ? o2c_get_max_teams()
                        : kind == O2C_AMBIENT_MAX_THREADS ? (int)shape.promised
                                                          : (int)shape.limit;
    parameter->value = &parameter->number;
    parameter->bytes = sizeof parameter->number;
  }
}

static void o2c_clear_parameters(o2c_lane *lane, int count) {
  if (count >= lane->parameter_capacity) {
    lane->parameter_capacity = count + 16;
    const o2c_size capacity = (o2c_size)lane->parameter_capacity;
    lane->parameters = (o2c_parameter *)o2c_host_resize(lane->parameters, capacity * sizeof(o2c_parameter));
    lane->addresses = (void **)o2c_host_resize(lane->addresses, capacity * sizeof(void *));
  }
  memset(lane->parameters, 0, (o2c_size)count * sizeof(o2c_parameter));
}

/* A card reports a stack that overflowed as any other bad access, so only a wait here can tell the likely cause. */
static void o2c_finish_recursive(const o2c_lane *lane, const char *function) {
  const o2c_fault fault = o2c_driver_wait(lane->device, lane->stream);
  if (fault)
    o2c_fail("in %s: `%s` failed on device %d: %s; if `%s` recursed too deeply, raise OMP2CUDA_STACK_BYTES", lane->function,
             lane->last_kernel, lane->device->number, fault, function);
}

static void o2c_launch_once(o2c_lane *lane, const o2c_kernel *kernel, o2c_loaded *loaded, const o2c_dimensions *sizes, int count) {
  if (o2c_all.settings.trace && !lane->device->traces_launches)
    o2c_say("launch %s grid=%zu,%zu,%zu block=%zu,%zu,%zu on device %d in %s", kernel->o2c_name, sizes->grid[0], sizes->grid[1],
            sizes->grid[2], sizes->block[0], sizes->block[1], sizes->block[2], lane->device->number, lane->function);
  o2c_check(lane, o2c_driver_launch(lane, kernel, loaded, sizes, count), "launch", kernel->o2c_name);
  o2c_note_kernel(lane, kernel->o2c_name);
}

/* Sizes one dimension of the piece that starts at `first`. A team may reach past the last iteration, except where
   that could overflow a 32-bit counter. */
static void o2c_size_piece(const o2c_dimensions *most, int i, o2c_size first, o2c_size extent, o2c_dimensions *piece) {
  const o2c_size left = extent - first, block = most->block[i];
  const int is_long = extent > (o2c_size)1 << 30;
  piece->block[i] = is_long ? o2c_least(block, left) : block;
  piece->grid[i] = o2c_least(most->grid[i], is_long ? left / piece->block[i] : o2c_divide_up(left, block));
}

/* Gives each iteration a thread, in as many launches as that takes. An empty loop still gets one. */
static void o2c_launch_pieces(o2c_lane *lane, const o2c_kernel *kernel, o2c_loaded *loaded, const o2c_grid *grid,
                              const o2c_dimensions *most, int given, int ambients) {
  o2c_size first[3] = {0, 0, 0}, extents[3];
  o2c_dimensions piece;
  int i;
  for (i = 0; i < 3; i++) extents[i] = grid->o2c_threads_work ? (o2c_size)grid->o2c_extents[i] : 1;
  do {
    for (i = 0; i < 3; i++) o2c_size_piece(most, i, first[i], extents[i], &piece);
    for (i = 0; i < ambients; i++) {
      const int dimension = kernel->o2c_ambients[i].o2c_kind - O2C_AMBIENT_FIRST_X;
      o2c_parameter *parameter = &lane->parameters[given + i];
      if (dimension < 0) continue;
      parameter->pointer = first[dimension];
      parameter->number = (int)(unsigned)first[dimension];
      parameter->bytes = kernel->o2c_ambients[i].o2c_bytes;
      parameter->value = parameter->bytes == sizeof parameter->number ? (void *)&parameter->number : (void *)&parameter->pointer;
    }
    o2c_launch_once(lane, kernel, loaded, &piece, given + ambients);
    for (i = 0; i < 3 && (first[i] += piece.grid[i] * piece.block[i]) >= extents[i]; i++) first[i] = 0;
  } while (i < 3);
}

/* A pointer that no clause names leads to a whole entry. */
static void o2c_order_lookups(const o2c_lane *lane, const o2c_arg *arg) {
  for (; arg->o2c_kind != O2C_ARG_END; arg++) {
    if (arg->o2c_kind != O2C_ARG_LOOKUP) continue;
    o2c_hold(&lane->device->table);
    const o2c_entry *entry = o2c_entry_for_pointer(lane->device, (o2c_address)arg->o2c_address);
    const o2c_address begin = entry ? entry->range.key : 0, end = entry ? entry->end : 0;
    o2c_let_go(&lane->device->table);
    if (entry) o2c_use_data(lane, begin, end, 0);
  }
}

O2C_SHARED void o2c_launch_with(o2c_region *region, o2c_kernel *kernel, o2c_grid grid, const o2c_arg *args) {
  O2C_DEFER_CANCELLATION;
  const o2c_plan *plan = (const o2c_plan *)region->o2c_state;
  if (!plan) o2c_fail("in %s: `%s` is launched in a region that is not on a device", region->o2c_function, kernel->o2c_name);
  o2c_lane *lane = o2c_lane_on(region->o2c_function, region->o2c_device);
  o2c_appetite appetite = {0, 0, 0, 0, 0};
  o2c_weigh_ambients(lane, kernel, &appetite);
  o2c_loaded *loaded = o2c_load_kernel(lane, kernel);
  const int given = o2c_weigh_arguments(lane, args, &appetite), ambients = o2c_ambient_count(kernel);
  const o2c_shape shape = o2c_choose_shape(lane, kernel, loaded, &grid, &appetite);
  int i;

  if (o2c_has_tasks()) o2c_order_lookups(lane, args);
  o2c_clear_parameters(lane, given + ambients);
  o2c_pass_arguments(lane, plan, args, shape);
  for (i = 0; i < ambients; i++)
    o2c_pass_ambient(lane, &kernel->o2c_ambients[i], loaded->variables[i], shape, &lane->parameters[given + i]);

  const double start = o2c_profile_start();
  if (grid.o2c_shape == O2C_EACH) o2c_launch_pieces(lane, kernel, loaded, &grid, &shape.dimensions, given, ambients);
  else o2c_launch_once(lane, kernel, loaded, &shape.dimensions, given + ambients);
  if (o2c_recursive_function(kernel)) o2c_finish_recursive(lane, o2c_recursive_function(kernel));
  o2c_profile_stop(lane, start, "kernel", kernel->o2c_name, 0);
  /* An older object's o2c_end_queued would not look. */
  if (o2c_queued.shares_memory && !o2c_tasks.are_known) o2c_finish(lane);
  for (i = 0; i < given + ambients; i++) o2c_release(lane, lane->parameters[i].scratch);
}

O2C_SHARED void o2c_launch_older(o2c_region *region, o2c_kernel *kernel, o2c_older_grid older, const o2c_arg *args) {
  const o2c_grid grid = o2c_make_grid(older.o2c_shape, older.o2c_teams_work, older.o2c_threads_work);
  const o2c_grid asked = o2c_thread_limit(o2c_num_threads(o2c_num_teams(grid, older.o2c_teams), older.o2c_threads), older.o2c_limit);
  o2c_launch_with(region, kernel, o2c_batch(asked, older.o2c_batch), args);
}
