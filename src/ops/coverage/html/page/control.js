"use strict";
@include(page/dom.js)@
@include(coverage/html/page/totals.js)@
@include(coverage/html/page/tree.js)@
@include(coverage/html/page/code.js)@
@include(coverage/html/page/panels.js)@
@include(coverage/html/page/listing.js)@
@include(coverage/html/page/main.js)@
