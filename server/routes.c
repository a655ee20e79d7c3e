#include "routes.h"

#include "overview.h"

const route routes[] = {
    {"GET", "/health", "health", answer_health, .needs_no_key = true},
    {"GET", "/metrics", "metrics", answer_metrics},
    {"GET", "/v1/models", "models", answer_models},
    {0},
};
