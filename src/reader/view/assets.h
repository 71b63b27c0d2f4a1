/* The files of web/, embedded at build time. */
#pragma once

extern const char wp_flame_style[], wp_flame_script[];
extern const char wp_html_style[], wp_html_body[], wp_html_script[];
