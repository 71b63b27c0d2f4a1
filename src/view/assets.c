#include "view/assets.h"

const char wp_flame_style[] = {
#include "view/flame_style.inc"
};

const char wp_flame_script[] = {
#include "view/flame_script.inc"
};

const char wp_html_style[] = {
#include "view/html_style.inc"
};

const char wp_html_body[] = {
#include "view/html_body.inc"
};

const char wp_html_script[] = {
#include "view/html_script.inc"
};
