/* thaw: runs BERT-class models from the files people have. This header includes all the others.
 *
 * Conventions, which hold unless a function says otherwise:
 *  - A function that can fail returns a thaw_status and fills `err`, which may be NULL.
 *  - What arrives through a `T **out` is the caller's, and is NULL after a failure.
 *    A returned pointer is borrowed from the object it came from, and lives as long as it.
 *  - Arguments are read only during the call. Every `_free` function takes NULL.
 *  - An option struct starts from its `_INIT` macro, so that it can grow; NULL means the defaults.
 *  - Text is UTF-8, and offsets into it count bytes.
 *  - The library never prints, exits or aborts.
 */
#ifndef THAW_THAW_H
#define THAW_THAW_H

#include <thaw/archive.h>
#include <thaw/checkpoint.h>
#include <thaw/common.h>
#include <thaw/data.h>
#include <thaw/evaluation.h>
#include <thaw/examples.h>
#include <thaw/model.h>
#include <thaw/prediction.h>
#include <thaw/records.h>
#include <thaw/repository.h>
#include <thaw/sequential.h>
#include <thaw/session.h>
#include <thaw/tensor.h>
#include <thaw/tokenizer.h>
#include <thaw/train.h>

#endif
