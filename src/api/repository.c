#include "store/repository.h"

#include <stdlib.h>

#include "api/options.h"

typedef thaw_status (*lister)(thaw_listing *into, const char *folder, thaw_error *err);

static thaw_status make_listing(thaw_listing **out, lister list, const char *folder,
                                thaw_error *err) {
    thaw_listing *l = calloc(1, sizeof *l);
    thaw_status status = l ? list(l, folder, err) : FAIL_MEMORY(err);
    if (status == THAW_OK)
        *out = l;
    else
        thaw_listing_free(l);
    return status;
}

thaw_status thaw_repository_list(thaw_listing **out, const char *repository, thaw_error *err) {
    REQUIRE_OUT(out, err);
    return make_listing(out, repository_list, repository, err);
}

thaw_status thaw_repository_versions(thaw_listing **out, const char *base_path, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(base_path, err);
    return make_listing(out, repository_list_versions, base_path, err);
}

void thaw_listing_free(thaw_listing *listing) {
    if (listing)
        listing_clear(listing);
    free(listing);
}

const char *thaw_listing_folder(const thaw_listing *listing) {
    return listing ? listing->folder : NULL;
}

size_t thaw_listing_count(const thaw_listing *listing) {
    return listing ? listing->entries.count : 0;
}

const thaw_listing_entry *thaw_listing_at(const thaw_listing *listing, size_t index) {
    return index < thaw_listing_count(listing) ? &listing->entries.items[index] : NULL;
}
