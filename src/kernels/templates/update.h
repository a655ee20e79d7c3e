/* The vector code of the optimizers. */
#ifndef THAW_KERNELS_TEMPLATES_UPDATE_H
#define THAW_KERNELS_TEMPLATES_UPDATE_H

#define UPDATE_KERNELS NULL

#endif
