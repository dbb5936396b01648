/* The files in page/, as cmake/EmbedPage.cmake puts them together. Each ends in a NUL. */
#ifndef OPS_COVERAGE_HTML_ASSETS_H
#define OPS_COVERAGE_HTML_ASSETS_H

extern const unsigned char coverage_style[], coverage_script[];

#endif
