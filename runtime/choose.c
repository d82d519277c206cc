#include "choose.h"

#include <string.h>

typedef enum rank { OBJECT, OWN_SOURCE, FAMILY_SOURCE, PORTABLE_SOURCE, UNUSABLE } rank;

static bool has_word(const char *words, const char *word)
{
    const size_t length = strlen(word);
    for (; *words; words += strspn(words, " ")) {
        const size_t span = strcspn(words, " ");
        if (span == length && memcmp(words, word, length) == 0) return true;
        words += span;
    }
    return false;
}

static rank rank_of(const ws_bundle *bundle, const wsb_build *build, const ws_device *device, uint64_t wave)
{
    const char *chip = device->info.chip;
    const bool is_own = strcmp(ws_bundle_text(bundle, build->target), chip) == 0;
    if (is_own && build->object.count && !device->backend->simulated) return OBJECT;
    if (!build->source.count || !ws_build_flags(build, device).count) return UNUSABLE;
    if (!build->chips.count) return is_own || build->wave == wave ? PORTABLE_SOURCE : UNUSABLE;
    if (is_own) return OWN_SOURCE;
    return has_word(ws_bundle_text(bundle, build->chips), chip) ? FAMILY_SOURCE : UNUSABLE;
}

static const wsb_build *best_from(rank first, const ws_bundle *bundle, const wsb_kernel *record,
                                  const ws_device *device, uint64_t wave, rank *best_rank)
{
    const wsb_build *builds = ws_bundle_at(bundle, record->builds);
    const wsb_build *best = NULL;
    *best_rank = UNUSABLE;
    for (uint64_t i = 0; i < record->builds.count; i++) {
        const rank place = rank_of(bundle, &builds[i], device, wave);
        if (place < first || place >= *best_rank) continue;
        best = &builds[i];
        *best_rank = place;
    }
    return best;
}

const wsb_build *ws_choose_build(const ws_bundle *bundle, const wsb_kernel *record, const ws_device *device,
                                 bool portable, ws_origin *origin)
{
    rank place;
    const uint64_t wave = device->info.wave;
    const wsb_build *build = best_from(OBJECT, bundle, record, device, wave, &place);
    /* A simulated chip may have no wave size but that of the bundle's source for it. */
    if (build && portable)
        build = best_from(PORTABLE_SOURCE, bundle, record, device, wave ? wave : build->wave, &place);
    *origin = WS_FROM_FAMILY_SOURCE;
    if (place == OBJECT) *origin = WS_FROM_OBJECT;
    if (place == PORTABLE_SOURCE) *origin = WS_FROM_PORTABLE_SOURCE;
    return build;
}
