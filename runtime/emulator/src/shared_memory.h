// __shared__ variables, which the compiler has put in thread-local storage. Nothing says which of
// them belong to a kernel, so a block claims each at its first access: the variable is poisoned
// then, and counts towards the limit. The symbol table gives its bounds. In a stripped program,
// only the bytes that are accessed are claimed.
#pragma once
#include "report.h"

namespace {

struct SharedVariable {
  Range range; // within the module's thread-local storage
  char name[48];
};

// The last name in a mangled one, as the `tile` of `_ZZL6kernelPfE4tile`.
SharedVariable variable_called(Range range, const char *mangled) {
  SharedVariable variable = {range, ""};
  for (const char *at = mangled; (at = strchr(at, 'E')) && !*variable.name; at++) {
    char *name;
    const size_t length = strtoul(at + 1, &name, 10);
    if (length && length <= strlen(name) && (!name[length] || name[length] == '_'))
      snprintf(variable.name, sizeof variable.name, "%.*s", (int)length, name);
  }
  return variable;
}

struct SymbolTable {
  Address module;
  size_t storage_size;
  List<SharedVariable> variables;
};

List<SymbolTable> symbol_tables;

void add_thread_local_symbols(const char *file, size_t file_size, List<SharedVariable> &variables) {
  const Range whole = {0, file_size};
  const auto *header = (const ElfW(Ehdr) *)file;
  if (!whole.holds(0, sizeof *header) || !whole.holds(header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr)))) return;
  const auto *sections = (const ElfW(Shdr) *)(file + header->e_shoff);
  bool has_local = false;
  for (int i = 0; i < header->e_shnum; i++) {
    if (sections[i].sh_type != SHT_SYMTAB || !whole.holds(sections[i].sh_offset, sections[i].sh_size)) continue;
    const auto *symbols = (const ElfW(Sym) *)(file + sections[i].sh_offset);
    for (const auto *symbol = symbols; symbol < symbols + sections[i].sh_size / sizeof *symbols; symbol++) {
      if (ELF64_ST_TYPE(symbol->st_info) != STT_TLS || symbol->st_shndx == SHN_UNDEF || !symbol->st_size) continue;
      has_local |= ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;
      const char *name = file + sections[sections[i].sh_link].sh_offset + symbol->st_name;
      variables.insert(variables.count_up_to(symbol->st_value), variable_called({symbol->st_value, symbol->st_size}, name));
    }
  }
  // `strip -x` leaves a table that lacks most of the variables.
  if (!has_local) variables.length = 0;
}

const List<SharedVariable> &variables_of(const Module &module) {
  for (const SymbolTable &table : symbol_tables)
    if (table.module == module.base && table.storage_size == module.thread_storage.size) return table.variables;
  SymbolTable &table = symbol_tables.push({module.base, module.thread_storage.size, {}});
  const int file = open(module.path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return table.variables;
  struct stat status;
  void *text = fstat(file, &status) ? MAP_FAILED : mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (text == MAP_FAILED) return table.variables;
  add_thread_local_symbols((const char *)text, status.st_size, table.variables);
  munmap(text, status.st_size);
  return table.variables;
}

class SharedMemory {
public:
  Range storage;
  // For each byte of the storage, 1 if the block has claimed it.
  unsigned char *claimed;

  void attach(Range thread_storage) {
    storage = thread_storage;
    if (storage.size <= capacity) return;
    free(claimed);
    capacity = storage.size;
    // The fast path reads up to 16 flags at once.
    claimed = zeroed<unsigned char>(capacity + 16);
  }

  void claim(const Module &module, Access access) {
    Range wanted = {access.address - storage.begin, access.bytes};
    if (!memchr(claimed + wanted.begin, 0, wanted.size)) return;
    const List<SharedVariable> &variables = variables_of(module);
    if (variables.length) {
      const SharedVariable *variable = variables.holding(wanted.begin);
      if (!variable || !variable->range.holds(wanted.begin, wanted.size))
        refuse(access, "is outside the bounds of every __shared__ variable");
      wanted = variable->range;
      take(wanted);
    } else {
      for (size_t offset = wanted.begin; offset < wanted.end(); offset++)
        if (!claimed[offset]) take({offset, 1});
    }
    claims.push(wanted);
    const size_t total = claimed_bytes + running->dynamic_shared, limit = max_shared_bytes(running->dialect);
    if (total > limit) fault("the block uses %zu bytes of shared memory, but the limit is %zu", total, limit);
  }

  void end_block() {
    for (const Range &range : claims) memset(claimed + range.begin, 0, range.size);
    claims.length = claimed_bytes = 0;
  }

private:
  List<Range> claims;
  size_t claimed_bytes, capacity;

  void take(Range range) {
    poison(storage.begin + range.begin, range.size);
    memset(claimed + range.begin, 1, range.size);
    claimed_bytes += range.size;
  }
} shared;

} // namespace
