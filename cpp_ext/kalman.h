// A constant-velocity Kalman filter of one coordinate. The paper's eight-state filter has diagonal
// P, Q and R, so it is exactly four of these.
#pragma once

namespace thicksiam {

struct ProcessNoise {
    double value, cross, rate;
};

struct Kalman {
    double value, rate;
    double value_variance, covariance, rate_variance;

    void predict(double dt, ProcessNoise noise) {
        value += dt * rate;
        value_variance += dt * (2 * covariance + dt * rate_variance) + noise.value;
        covariance += dt * rate_variance + noise.cross;
        rate_variance += noise.rate;
    }

    void correct(double observed, double variance) {
        const double value_gain = value_variance / (value_variance + variance);
        const double rate_gain = covariance / (value_variance + variance);
        const double surprise = observed - value;
        value += value_gain * surprise;
        rate += rate_gain * surprise;
        rate_variance -= rate_gain * covariance;
        covariance *= 1 - value_gain;
        value_variance *= 1 - value_gain;
    }
};

}  // namespace thicksiam
