# make test-compilers   the pinned model under gcc and clang, as C and C++, with each switch

.PHONY: test-compilers
test-compilers: gbt.h
	@sh tests/run.sh tests/builds/compilers.sh
