/* Writing YAML, laid out and quoted as LLVM's tools do. */
#ifndef BASE_YAML_TEXT_H
#define BASE_YAML_TEXT_H

#include "base/buffer.h"

/* "LEAD" "KEY:" and the spaces that line values up. `lead` is the indentation, with any dash. */
void yaml_key(struct buffer *to, const char *lead, struct str key);
/* Quoted if it could be read as anything but this text. */
void yaml_string(struct buffer *to, struct str text);
/* After "0x", without leading zeros. */
void yaml_hex(struct buffer *to, uint64_t value, bool upper_case);

/* Whole lines. */
void yaml_string_line(struct buffer *to, const char *lead, struct str key, struct str value);
void yaml_number_line(struct buffer *to, const char *lead, struct str key, uint64_t value);

/* A list or a mapping in brackets, wrapped when its line is full. */
struct yaml_flow {
    struct buffer *to;
    size_t line_start, indent, items;
};

/* The buffer holds the line so far. */
struct yaml_flow yaml_flow_open(struct buffer *to, char bracket);
/* Call this before appending each item. */
void yaml_flow_item(struct yaml_flow *flow);
/* Also ends the line. */
void yaml_flow_close(struct yaml_flow *flow, char bracket);

#endif
