#include "routes.h"

#include "overview.h"
#include "tensorflow/tensorflow.h"

const route routes[] = {
    {"GET", "/health", "health", answer_health, .needs_no_key = true},
    {"GET", "/metrics", "metrics", answer_metrics},
    {"GET", "/v1/models", "models", answer_models},
    {"GET", "/v1/models/{model}", "status", answer_status},
    {"GET", "/v1/models/{model}/metadata", "metadata", answer_metadata},
    {"POST", "/v1/models/{model}:predict", "predict", answer_predict},
    {"POST", "/v1/models/{model}:classify", "classify", answer_classify},
    {"POST", "/v1/models/{model}:regress", "regress", answer_regress},
    {0},
};
