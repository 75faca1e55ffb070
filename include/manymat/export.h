#ifndef MANYMAT_EXPORT_H
#define MANYMAT_EXPORT_H

#define MANYMAT_API __attribute__((visibility("default")))

#endif
