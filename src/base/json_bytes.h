/* Bytes in JSON, as strings of hex digits. */
#ifndef BASE_JSON_BYTES_H
#define BASE_JSON_BYTES_H

#include "base/json.h"

static inline void json_hex(struct json *json, const char *key, const void *data, size_t size)
{
    json_str(json, key, STR(""));
    if (json->to->failed)
        return;
    json->to->size--; /* back inside the quotes */
    buffer_hex(json->to, data, size);
    buffer_char(json->to, '"');
}

static inline void json_binary_ids(struct json *json, const pk_bytes *ids, size_t count)
{
    json_array(json, "binary_ids");
    for (size_t i = 0; i < count; i++)
        json_hex(json, NULL, ids[i].data, ids[i].size);
    json_end_array(json);
}

#endif
