# make test-compilers   the pinned model under gcc and clang, as C and C++, with each switch;
#                       and every tests/*/compile_*.sh, which compiles the library in its own way
# make test-platforms   the pinned model on i386, aarch64, s390x, Windows and WebAssembly

.PHONY: test-compilers test-platforms
test-compilers: gbt.h $(BUILD)/gbt
	@$(RUN_TESTS) $(call only,tests/builds/compilers.sh $(wildcard tests/*/compile_*.sh))

test-platforms: gbt.h
	@$(RUN_TESTS) tests/builds/platforms.sh
