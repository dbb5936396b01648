/* The names that a report shows. Each stands in it once, and rows refer to it by number. */
#ifndef OPS_REPORT_PAGE_NAMES_H
#define OPS_REPORT_PAGE_NAMES_H

#include "base/json.h"
#include "base/u64_map.h"

/* Start as {0}, with `json` set up to write into `text` as the inside of an array. */
struct page_names {
    struct json json;
    struct buffer text, scratch;
    struct u64_map number_of_address;
    size_t shortened;
};

/* Symbols are told apart by their address. If memory runs out, text.failed is set. */
uint64_t page_name(struct page_names *names, struct str symbol);
void page_names_free(struct page_names *names);

#endif
