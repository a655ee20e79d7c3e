/* What the parts of stripping share. */
#ifndef THAW_FORMATS_STRIP_JOB_H
#define THAW_FORMATS_STRIP_JOB_H

#include "base/output_file.h"
#include "formats/strip/selection.h"

typedef struct strip_job {
    const thaw_strip_options *how;
    thaw_model *model; /* Holds the source's files and names. */
    checkpoint *checkpoint;
    buffer graph; /* The new .meta or saved_model.pb. */
    output_set files;
    strip_report report;
} strip_job;

/* Lists what goes and what stays in the report. */
thaw_status strip_select(strip_job *j, thaw_error *err);

/* Adds the bundle of what stays to the job's files. Verifies the checksums of what goes, too. */
thaw_status strip_write_bundle(strip_job *j, const char *prefix, thaw_error *err);

/* Fails if writing `path` would replace a file that the job has read. */
thaw_status strip_check_not_source(const strip_job *j, const char *path, thaw_error *err);
thaw_status strip_refuse_source(const strip_job *j, thaw_error *err);

/* Each fills the report and, unless the run is dry, writes to the report's `out`. */
thaw_status strip_checkpoint(strip_job *j, const char *prefix, thaw_error *err);
thaw_status strip_saved_model(strip_job *j, const char *folder, thaw_error *err);

#endif
