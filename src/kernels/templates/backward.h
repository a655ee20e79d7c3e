/* The vector code of the backward pass. */
#ifndef THAW_KERNELS_TEMPLATES_BACKWARD_H
#define THAW_KERNELS_TEMPLATES_BACKWARD_H

#define BACKWARD_KERNELS NULL

#endif
