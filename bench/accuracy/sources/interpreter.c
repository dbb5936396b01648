/* Duktape runs a script of sorting, trees, regular expressions, strings and arithmetic. */
#include "duktape.h"

#include <stdio.h>

static const char script[] =
    "function run(seed, rounds) {"
    "  function below(n) { seed = (seed * 48271 + 11) % 2147483647; return seed % n; }"
    "  function word() { var s = ''; for (var n = 2 + below(7); n--;)"
    "    s += String.fromCharCode(97 + below(12)); return s; }"
    "  function insert(t, k) { if (!t) return {key: k, left: null, right: null};"
    "    if (k < t.key) t.left = insert(t.left, k); else t.right = insert(t.right, k); return t; }"
    "  function depth(t) { return t ? 1 + Math.max(depth(t.left), depth(t.right)) : 0; }"
    "  var sum = 0;"
    "  while (rounds--) {"
    "    var words = [], counts = {}, tree = null, sieve = [], i, j;"
    "    for (i = 0; i < 600; i++) { words.push(word()); tree = insert(tree, below(100000)); }"
    "    words.forEach(function (w) { counts[w] = (counts[w] || 0) + 1; });"
    "    words.sort(function (a, b) { return a.length - b.length || (a < b ? -1 : 1); });"
    "    sum += words.join(' ').replace(/([a-d]+)e/g, '<$1>').split(' ').length + depth(tree);"
    "    sum += Object.keys(JSON.parse(JSON.stringify(counts))).length;"
    "    for (i = 0; i < 4000; i++) sieve[i] = true;"
    "    for (i = 2; i < 4000; i++) if (sieve[i]) { sum += Math.floor(Math.sqrt(i));"
    "      for (j = 2 * i; j < 4000; j += i) sieve[j] = false; }"
    "  }"
    "  return sum;"
    "}";

int main(int argc, char **argv)
{
    duk_context *context = duk_create_heap_default();
    duk_eval_string_noresult(context, script);
    duk_get_global_string(context, "run");
    duk_push_int(context, atoi(argv[1]));
    duk_push_int(context, atoi(argv[2]));
    duk_call(context, 2);
    puts(duk_to_string(context, -1));
    duk_destroy_heap(context);
    return 0;
}
