#include <math.h>

#include "operations.h"

static float horner(const float *coefficients, int count, float x)
{
    float p = coefficients[0];
    for (int i = 1; i < count; i++) p = fmaf(p, x, coefficients[i]);
    return p;
}

float wsr_exp(float x)
{
    static const float taylor[] = {1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
    if (x < -104) return 0;
    const float n = fmaf(x, 0x1.715476p+0F, 12582912) - 12582912;
    const float r = fmaf(n, -0x1.7f7d1cp-20F, fmaf(n, -0x1.62e4p-1F, x));
    return horner(taylor, 8, r) * ldexpf(1, (int)n + 64) * 0x1p-64F;
}

float wsr_log1p(float e)
{
    static const float series[] = {2.0F / 15, 2.0F / 13, 2.0F / 11, 2.0F / 9,
                                   2.0F / 7,  2.0F / 5,  2.0F / 3,  2};
    const float s = e / (2 + e);
    return s * horner(series, 8, s * s);
}

double wsr_exp64(double x)
{
    if (x < -700) return 0;
    const double n = fma(x, 0x1.71547652b82fep+0, 0x1.8p52) - 0x1.8p52;
    const double r = fma(n, -0x1.a39ef35793c76p-33, fma(n, -0x1.62e42feep-1, x));
    double factorial = 6227020800, p = 1 / factorial;
    for (int i = 13; i > 0; i--) {
        factorial /= i;
        p = fma(p, r, 1 / factorial);
    }
    return ldexp(p, (int)n);
}

float wsr_tree(const float *values, int count)
{
    float v[WSR_MAX_EXPERTS];
    int n = 1;
    while (n < count) n *= 2;
    for (int i = 0; i < n; i++) v[i] = i < count ? values[i] : 0;
    for (n /= 2; n > 0; n /= 2)
        for (int i = 0; i < n; i++) v[i] += v[i + n];
    return v[0];
}
