# The program finds lib/ and include/ relative to itself, so the layout under PREFIX is fixed.
PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^.define WS_VERSION "\(.*\)"/\1/p' runtime/wavesmith.h)
ROOT = $(DESTDIR)$(PREFIX)

ifneq ($(filter install uninstall,$(MAKECMDGOALS)),)
$(if $(filter /%,$(firstword $(PREFIX))),,$(error PREFIX must be an absolute path, and is $(PREFIX)))
$(foreach sign,' " \,$(if $(findstring $(sign),$(ROOT)),$(error PREFIX and DESTDIR cannot hold $(sign))))
endif

PACKAGES := wavesmith wavesmith-gen
INSTALLED_LINKS := $(PACKAGES:%=lib/lib%.so)
INSTALLED_COPIES := lib/$(RUNTIME_SONAME) lib/$(GEN_SONAME) \
    $(filter-out $(INSTALLED_LINKS),$(filter lib/% include/%,$(ALL:$(BUILD)/%=%)))
INSTALLED_TEXTS := $(foreach name,$(PACKAGES),lib/pkgconfig/$(name).pc lib/cmake/$(name)/$(name)-config.cmake \
    lib/cmake/$(name)/$(name)-config-version.cmake)
LICENCE_COPY := share/doc/wavesmith/LICENSE
# pkg-config needs a backslash before a space, and sed one before each of its own special characters.
SED_PREFIX = $(shell printf %s '$(PREFIX)' | sed 's/[&|]/\\&/g; s/ /\\\\ /g')
# Programs then start with no ldconfig or LD_LIBRARY_PATH. Distributions forbid a run path into /usr.
RUN_PATH = $(if $(filter /usr /usr/,$(PREFIX)),, -Wl,-rpath,$${libdir})

DIST := wavesmith-$(VERSION)
DIST_FILES = $(wildcard $(SOURCE_FOLDERS) docs mk .ci Makefile LICENSE *.md pyproject.toml .clang-* .gitignore \
    .luacheckrc)

.PHONY: install uninstall dist

install: all
	install -D -m 755 $(BUILD)/wavesmith '$(ROOT)/bin/wavesmith'
	for file in $(INSTALLED_COPIES); do install -D -m 644 $(BUILD)/$$file '$(ROOT)'/$$file || exit; done
	ln -sf $(RUNTIME_SONAME) '$(ROOT)/lib/libwavesmith.so'
	ln -sf $(GEN_SONAME) '$(ROOT)/lib/libwavesmith-gen.so'
	for file in $(INSTALLED_TEXTS); do \
	    case $$file in *-version.cmake) template=config-version.cmake;; *) template=$${file##*/};; esac; \
	    sed -e 's|@PREFIX@|$(SED_PREFIX)|; s|@VERSION@|$(VERSION)|; s|@SONAME@|$(RUNTIME_SONAME)|' \
	        -e 's|@GEN_SONAME@|$(GEN_SONAME)|; s|@RUN_PATH@|$(RUN_PATH)|' mk/$$template.in > $(BUILD)/obj/text && \
	    install -D -m 644 $(BUILD)/obj/text '$(ROOT)'/$$file && rm $(BUILD)/obj/text || exit; \
	done
	install -D -m 644 LICENSE '$(ROOT)/$(LICENCE_COPY)'

uninstall:
	for file in bin/wavesmith $(INSTALLED_LINKS) $(INSTALLED_COPIES) $(INSTALLED_TEXTS) $(LICENCE_COPY); do \
	    rm -f '$(ROOT)'/$$file || exit; \
	done
	for folder in include/wavesmith $(PACKAGES:%=lib/cmake/%) share/doc/wavesmith; do \
	    [ ! -d '$(ROOT)'/$$folder ] || rmdir --ignore-fail-on-non-empty '$(ROOT)'/$$folder; \
	done

# The same sources give the same archive.
dist:
	@mkdir -p $(BUILD)
	tar --create --use-compress-program 'gzip -n' --file $(BUILD)/$(DIST).tar.gz --transform 's|^|$(DIST)/|S' \
	    --sort=name --owner=0 --group=0 --numeric-owner --mode=go=u-w --mtime=2000-01-01Z \
	    --exclude=__pycache__ --exclude='*~' $(sort $(DIST_FILES))
	@echo "Wrote $(BUILD)/$(DIST).tar.gz"
