/* The files in page/ and their libraries as one HTML text, made by cmake/EmbedPage.cmake. */
#ifndef OPS_REPORT_PAGE_H
#define OPS_REPORT_PAGE_H

/* Stands in the page where the report's JSON goes. */
#define REPORT_DATA_MARK "@report_data@"

/* Ends in a NUL. */
extern const unsigned char report_page[];

#endif
