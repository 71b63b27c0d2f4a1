#include "reader/view/assets.h"

const char wp_flame_style[] = {
#include "reader/view/flame_style.inc"
};

const char wp_flame_script[] = {
#include "reader/view/flame_script.inc"
};

const char wp_html_style[] = {
#include "reader/view/html_style.inc"
};

const char wp_html_body[] = {
#include "reader/view/html_body.inc"
};

const char wp_html_script[] = {
#include "reader/view/html_script.inc"
};
