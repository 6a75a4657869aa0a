# The gbt program. It reads .gz files if zlib is found; ZLIB= builds it without.

ifeq ($(origin ZLIB),undefined)
ZLIB := $(shell echo 'int main(void) { return !zlibVersion(); }' | \
	$(CC) -include zlib.h -x c - $(LDFLAGS) -lz -o /dev/null 2>/dev/null && echo -lz)
endif

CLI_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard src/cli/*.c src/cli/*/*.c))
CLI_HEADERS := $(wildcard src/cli/*/*.h)

all: $(BUILD)/gbt

$(CLI_OBJECTS): $(BUILD)/%.o: %.c $(HEADERS) $(CLI_HEADERS) $(GPU_STAMP) $(MPI_STAMP)
	@mkdir -p $(@D)
	$(COMPILE) $(if $(ZLIB),-DCLI_HAS_ZLIB) -c $< -o $@

$(BUILD)/gbt: $(CLI_OBJECTS) $(LIBRARY) $(GPU_OBJECTS)
	$(LINK) $^ $(ZLIB) $(LDLIBS) -o $@
