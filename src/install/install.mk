# make install, make uninstall and make dist; docs/install.md describes them.

PREFIX ?= /usr/local
LIBDIR ?= lib
NM ?= nm
OBJCOPY ?= objcopy

VERSION := $(shell sed -n 's/^.define GBT_VERSION "\(.*\)"$$/\1/p' src/api/core.h)
# Only sources are promised to stay compatible, so the minor version is part of the soname.
SONAME := libgbt.so.$(basename $(VERSION))
INSTALLED := $(addprefix $(BUILD)/,gbt gbt.1 libgbt.a libgbt.so)

.PHONY: install uninstall dist

# The environment carries any path to the script, with no need of quotes.
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export LIBDIR := $(LIBDIR)
install uninstall: export DESTDIR := $(DESTDIR)
INSTALLER = VERSION=$(VERSION) SONAME=$(SONAME) BUILD='$(BUILD)' sh src/install/install.sh

install: $(SHIPPED) $(INSTALLED)
	@$(INSTALLER) install $(OPENMP) $(LDLIBS) $(MPI_LIBRARIES)

uninstall:
	@$(INSTALLER) uninstall

dist: $(SHIPPED)
	@sh src/install/archive.sh gbt-$(VERSION) '$(BUILD)'

# A bare `make install` after `make GPU=amd` would build again, and install a gbt without the GPU.
ifneq ($(filter install,$(MAKECMDGOALS)),)
built_with = $(and $(filter undefined,$(origin $(1))),$(wildcard $(BUILD)/$(2).stamp),$(1)=$(3))
FORGOTTEN := $(strip $(call built_with,GPU,gpu-amd*,amd) \
	$(call built_with,GPU,gpu-nvidia*,nvidia) \
	$(if $(GPU),$(call built_with,GPU_ARCH,arch-?*,...)) \
	$(call built_with,RCCL,gpu-*-rccl,1) $(call built_with,MPI,mpi-on,1))
ifneq ($(FORGOTTEN),)
$(error $(BUILD) was made with $(FORGOTTEN): give `make install` that too, or `make clean` first)
endif
endif

$(BUILD)/libgbt.so: $(LIBRARY) $(GPU_OBJECTS) src/install/exports.map
	$(LINK) -shared -Wl,-soname,$(SONAME) -Wl,--version-script,$(filter %.map,$^) \
		$(filter %.o,$^) $(LDLIBS) -o $@

# Joined into one object, the library and the GPU back end can keep their inner names private.
# objcopy hides a "unique" symbol, of which CUB has many, only once it has been made weak.
$(BUILD)/joined.o: $(LIBRARY) $(GPU_OBJECTS)
	$(LD) -r --force-group-allocation $^ -o $@
	$(OBJCOPY) $$($(NM) $@ | sed -n 's/.* u /--weaken-symbol=/p') $@
	$(OBJCOPY) --wildcard --keep-global-symbol='gbt_*' $@

$(BUILD)/libgbt.a: $(if $(GPU),$(BUILD)/joined.o,$(LIBRARY)) $(GPU_STAMP)
	@rm -f $@
	$(AR) rcs $@ $<

$(BUILD)/manual_page: src/install/manual_page.c $(filter-out %/main.o,$(CLI_OBJECTS)) \
		$(LIBRARY) $(GPU_OBJECTS)
	$(COMPILE) $(LDFLAGS) $^ $(ZLIB) $(LDLIBS) -o $@

$(BUILD)/gbt.1: $(BUILD)/manual_page
	$< > $@
