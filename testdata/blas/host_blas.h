/* A host BLAS in the manner of MKL's, with variants that only Intel's compiler reads. */
typedef enum { CblasRowMajor = 101, CblasColMajor } CBLAS_LAYOUT;
typedef enum { CblasNoTrans = 111, CblasTrans } CBLAS_TRANSPOSE;

void gemm_for_intel(void);
#pragma omp declare variant(gemm_for_intel) match(construct = {target variant dispatch}, device = {arch(gen)})
void cblas_dgemm(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE how_a, CBLAS_TRANSPOSE how_b, int m, int n, int k, double alpha,
                 const double *a, int lda, const double *b, int ldb, double beta, double *c, int ldc);
void daxpy_(const int *n, const double *alpha, const double *x, const int *incx, double *y, const int *incy);
double cblas_ddot(int n, const double *x, int incx, const double *y, int incy);
