#include "client/symbols/symbols.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "client/symbols/demangle.h"
#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/text.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"
#define LONGEST_NAME 1000 /* templates can make megabytes */

struct function {
	uint64_t start, end; /* addresses; a label with no size ends with its section */
	const char *symbol;
	char *name; /* demangled, once it is needed */
	bool has_size, is_global;
};

struct symbols {
	Dwfl *dwfl;
	Elf *elf;
	GElf_Addr bias;
	char *build_id;
	bool has_all; /* there is a symbol table, not only what the dynamic linker needs */
	struct function *functions; /* by start; of aliases, the best comes last */
	size_t n_functions;
};

static int open_regular(const char *path, struct stat *ret_status)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0 || fstat(fd, ret_status) < 0)
		return -errno;
	return S_ISREG(ret_status->st_mode) ? steal_fd(&fd) : -ENOEXEC;
}

/* In hexadecimal, or NULL. */
static char *read_build_id(int fd)
{
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	struct buffer text = { 0 };
	const void *bytes;
	ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;

	for (ssize_t i = 0; i < size; i++)
		buffer_printf(&text, "%02x", ((const uint8_t *)bytes)[i]);
	elf_end(elf);
	return text.data;
}

static void list_debug_paths(const char *build_id, const char *binary, const char *link,
			     struct strv *into)
{
	AUTO_FREE char *folders =
		xasprintf("%s:" SYSTEM_DEBUG_FOLDER, getenv("PERFMON_DEBUG_DIRS") ?: "");
	AUTO_FREE char *copy = xstrdup(binary);
	const char *home = dirname(copy);

	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		if (folder[0])
			strv_add_once(into, "%s/.build-id/%.2s/%s.debug", folder, build_id,
				      build_id + 2);
		if (folder[0] && link)
			strv_add_once(into, "%s%s/%s", folder, home, link);
	}
	if (link) {
		strv_add_once(into, "%s/%s", home, link);
		strv_add_once(into, "%s/.debug/%s", home, link);
	}
}

/* In place of libdw's own search, which would ask the servers in $DEBUGINFOD_URLS. */
static int find_debug_file(Dwfl_Module *module, void **userdata, const char *name, Dwarf_Addr base,
			   const char *binary, const char *link, GElf_Word crc, char **ret_path)
{
	struct symbols *symbols = *userdata;
	SCOPED(strv) struct strv paths = { 0 };
	struct stat status;

	if (symbols->build_id)
		list_debug_paths(symbols->build_id, binary, link, &paths);
	FOREACH(path, paths.items, paths.n) {
		AUTO_CLOSE int fd = streq(*path, binary) ? -1 : open_regular(*path, &status);
		AUTO_FREE char *build_id = fd < 0 ? NULL : read_build_id(fd);

		if (build_id && streq(build_id, symbols->build_id)) {
			symbols->has_all = true;
			*ret_path = xstrdup(*path);
			return steal_fd(&fd);
		}
	}
	errno = 0;
	return -1;
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start)
		       ?: a->has_size - b->has_size
		       ?: (int)strspn(b->symbol, "_") - (int)strspn(a->symbol, "_")
		       ?: a->is_global - b->is_global
?: (int)strlen(b->symbol) - (int)strlen(a->symbol) ?: strcmp(b->symbol, a->symbol);
}

/* The stubs through which it calls libraries have no symbols, but sections of their own. */
static void read_sections(struct symbols *symbols)
{
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(symbols->elf, &names);
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(symbols->elf, section)) && gelf_getshdr(section, &header);) {
		const char *name = elf_strptr(symbols->elf, names, header.sh_name);
		uint64_t start = header.sh_addr + symbols->bias;

		symbols->has_all |= header.sh_type == SHT_SYMTAB;
		if (name && text_after(name, ".plt") && (header.sh_flags & SHF_EXECINSTR))
			*PUSH(symbols->functions, symbols->n_functions) =
				(struct function){ start, start + header.sh_size, "[plt]",
						   .has_size = true };
	}
}

static void read_symbol(struct symbols *symbols, Dwfl_Module *module, int index)
{
	GElf_Sym symbol;
	GElf_Addr start, bias;
	GElf_Word section;
	GElf_Shdr header;
	Elf *elf;

	const char *name =
		dwfl_module_getsym_info(module, index, &symbol, &start, &section, &elf, &bias);
	/* Arm marks code and data with symbols such as $x. */
	if (!name || !name[0] || name[0] == '$' || GELF_ST_TYPE(symbol.st_info) == STT_SECTION ||
	    !gelf_getshdr(elf_getscn(elf, section), &header) || !(header.sh_flags & SHF_EXECINSTR))
		return;
	/* Where symbols are missing, a label would get the code of other functions. */
	if (symbol.st_size == 0 && !symbols->has_all)
		return;
	*PUSH(symbols->functions, symbols->n_functions) = (struct function){
		.start = start,
		.end = symbol.st_size ? start + symbol.st_size
				      : header.sh_addr + bias + header.sh_size,
		.symbol = name,
		.has_size = symbol.st_size > 0,
		.is_global = GELF_ST_BIND(symbol.st_info) != STB_LOCAL,
	};
}

static void read_functions(struct symbols *symbols, Dwfl_Module *module)
{
	uint64_t covered = 0;
	size_t kept = 0;

	read_sections(symbols);
	for (int i = 1, n = dwfl_module_getsymtab(module); i < n; i++)
		read_symbol(symbols, module, i);
	if (symbols->n_functions > 1)
		qsort(symbols->functions, symbols->n_functions, sizeof(struct function),
		      compare_functions);

	/* A label inside a function is part of it. */
	FOREACH(function, symbols->functions, symbols->n_functions) {
		if (function->has_size)
			covered = MAX(covered, function->end);
		if (function->has_size || function->start >= covered)
			symbols->functions[kept++] = *function;
	}
	symbols->n_functions = kept;
}

int symbols_open(const char *path, const struct profile_file *mapped, struct symbols **ret_symbols,
		 struct error *err)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_debug_file };
	AUTO(symbols) struct symbols *symbols = NEW(struct symbols);
	struct stat status = { 0 };
	void **userdata;

	AUTO_CLOSE int fd = open_regular(path, &status);
	if (fd == -ENOENT)
		return error_set(err, fd, "it has been deleted");
	if (fd < 0)
		return error_set(err, fd, "it cannot be read: %s", strerror(-fd));

	symbols->dwfl = dwfl_begin(&callbacks);
	symbols->build_id = read_build_id(fd);
	if (mapped->build_id ? !streq(mapped->build_id, symbols->build_id ?: "")
			     : mapped->inode && mapped->inode != status.st_ino)
		return error_set(err, -ESTALE, "it has been replaced since it was loaded");

	Dwfl_Module *module = dwfl_report_elf(symbols->dwfl, path, path, fd, 0, true);
	if (module) {
		fd = -1; /* libdw has taken it */
		dwfl_report_end(symbols->dwfl, NULL, NULL);
		dwfl_module_info(module, &userdata, NULL, NULL, NULL, NULL, NULL, NULL);
		*userdata = symbols;
		symbols->elf = dwfl_module_getelf(module, &symbols->bias);
	}
	if (!symbols->elf)
		return error_set(err, -ENOEXEC, "it is not a binary that can be read: %s",
				 dwfl_errmsg(-1));
	read_functions(symbols, module);
	*ret_symbols = STEAL(symbols);
	return 0;
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	FOREACH(function, symbols->functions, symbols->n_functions)
		free(function->name);
	free(symbols->functions);
	free(symbols->build_id);
	dwfl_end(symbols->dwfl);
	free(symbols);
}

static const char *demangled(struct function *function)
{
	if (!function->name) {
		/* A version follows an @. */
		AUTO_FREE char *symbol = xstrndup(function->symbol, strcspn(function->symbol, "@"));
		AUTO_FREE char *plain = demangle(symbol);

		function->name = xasprintf("%.*s", LONGEST_NAME, plain ?: symbol);
	}
	return function->name;
}

static bool address_of(const struct symbols *symbols, uint64_t offset, uint64_t *ret_address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(symbols->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
			*ret_address = offset - segment.p_offset + segment.p_vaddr + symbols->bias;
			return true;
		}
	}
	return false;
}

const char *symbols_name_at(struct symbols *symbols, uint64_t offset)
{
	size_t low = 0, high = symbols->n_functions;
	uint64_t address;

	if (!address_of(symbols, offset, &address))
		return NULL;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols->functions[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 && address < symbols->functions[low - 1].end
		       ? demangled(&symbols->functions[low - 1])
		       : NULL;
}

const char *symbols_remark(const struct symbols *symbols)
{
	return symbols->has_all ? "no symbol covers this code"
				: "it is stripped, and no debug file for it was found";
}

void symbols_list(struct symbols *symbols, struct strv *into)
{
	FOREACH(function, symbols->functions, symbols->n_functions)
		strv_add(into, demangled(function));
}
