#include "routes.h"

#include "overview.h"
#include "page/page.h"
#include "tensorflow/tensorflow.h"
#include "text/analyze.h"
#include "text/openai.h"

const route routes[] = {
    {"GET", "/health", "health", answer_health, .needs_no_key = true},
    {"GET", "/metrics", "metrics", answer_metrics},
    {"GET", "/v1/models", "models", answer_models},
    {"GET", "/v1/models/{model}", "status", answer_status},
    {"GET", "/v1/models/{model}/metadata", "metadata", answer_metadata},
    {"POST", "/v1/models/{model}:predict", "predict", answer_predict},
    {"POST", "/v1/models/{model}:classify", "classify", answer_classify},
    {"POST", "/v1/models/{model}:regress", "regress", answer_regress},
    {"POST", "/v1/models/{model}:analyze", "analyze", answer_analyze},
    {"POST", "/v1/embeddings", "embeddings", answer_embeddings, .write_error = openai_write_error},
    {"GET", "/", "page", answer_page, .needs_no_key = true},
    {"GET", "/page/icon.svg", "page_icon", answer_page_icon, .needs_no_key = true},
    {"GET", "/page/style.css", "page_style", answer_page_style, .needs_no_key = true},
    {"GET", "/page/main.js", "page_main", answer_page_main, .needs_no_key = true},
    {"GET", "/page/views.js", "page_views", answer_page_views, .needs_no_key = true},
    {0},
};
