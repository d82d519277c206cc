/* Holds an output's rows to the reference's. */
#include <stdarg.h>
#include <stdio.h>

#include "internal.h"

/* Short rows can be small by cancelling, so their bound is for many together. One of them may be this many
 * times as far off, against the larger of itself and a typical row. In any row, one element may be this many.
 */
static const double ROW_FACTOR = 3, ELEMENT_FACTOR = 8;

bool wsr_fail(ws_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    return false;
}

static bool wrong(const wsr_comparison *c, int64_t row, int64_t column, double got, double want,
                  ws_error *err)
{
    return wsr_fail(err, "%s[%lld][%lld] is %.9g, and should be %.9g", c->output->name, (long long)row,
                    (long long)column, got, want);
}

static bool equal_row(const wsr_comparison *c, int64_t row, const double *got, const double *want,
                      ws_error *err)
{
    const wsr_type *type = c->output->type;
    for (int64_t i = 0; i < c->output->columns; i++) {
        const double rounded = wsr_round(type, want[i]);
        if (got[i] != rounded || !signbit(got[i]) != !signbit(rounded))
            return wrong(c, row, i, got[i], rounded, err);
    }
    return true;
}

/* The error that the output's own rounding does not explain. A NaN stays one. */
static double excess(const wsr_type *type, double got, double want)
{
    const double rounded = wsr_round(type, want);
    return got == rounded ? 0 : fabs(fabs(got - want) - fabs(rounded - want));
}

static bool close_row(const wsr_comparison *c, int64_t row, const double *got, const double *want,
                      wsr_seen *seen, ws_error *err)
{
    const wsr_type *type = c->output->type;
    const int64_t columns = c->output->columns;
    double squared_value = 0, squared_excess = 0;
    for (int64_t i = 0; i < columns; i++) squared_value += want[i] * want[i];
    const double allowed = c->bound * fmax(c->each_row ? 0 : c->rms, sqrt(squared_value / (double)columns));

    for (int64_t i = 0; i < columns; i++) {
        const double beyond = excess(type, got[i], want[i]);
        if (!(beyond <= ELEMENT_FACTOR * allowed)) return wrong(c, row, i, got[i], want[i], err);
        squared_excess += beyond * beyond;
        /* An output too narrow to meet the bound is not charged for its rounding. */
        const double error = type->rounding > c->bound || isinf(got[i]) ? beyond : got[i] - want[i];
        seen->squared_error += error * error;
    }
    seen->squared_value = squared_value;
    const double error = sqrt(squared_excess / (double)columns);
    const double factor = c->each_row ? 1 : ROW_FACTOR;
    if (error <= factor * allowed) return true;
    return wsr_fail(err, "%s[%lld] has a relative error of %.3g, and the bound for a row is %.3g",
                    c->output->name, (long long)row, error / allowed * c->bound, factor * c->bound);
}

bool wsr_compare_row(const wsr_comparison *c, int64_t row, const double *got, const double *want,
                     wsr_seen *seen, ws_error *err)
{
    seen->squared_error = seen->squared_value = 0;
    return c->bound == 0 ? equal_row(c, row, got, want, err) : close_row(c, row, got, want, seen, err);
}

void wsr_pool_row(wsr_comparison *c, const wsr_seen *seen)
{
    c->squared_error += seen->squared_error;
    c->squared_value += seen->squared_value;
    if (seen->squared_value > 0) c->worst = fmax(c->worst, sqrt(seen->squared_error / seen->squared_value));
}

double wsr_pooled_error(const wsr_comparison *c)
{
    return c->squared_error == 0 ? 0 : sqrt(c->squared_error / c->squared_value);
}
