// Everything that is known of one target. It holds only doubles, so that Python can keep targets
// as rows of one array. Pickled trackers store these rows: a change of layout needs a migration
// in thicksiam_rt/targets.py.
#pragma once

#include "crop.h"
#include "kalman.h"

namespace thicksiam {

constexpr double kTracking = 0, kOccluded = 1, kLost = 2;

// The leading columns of a row, which Python turns into a Result.
struct Report {
    double left, top, width, height;
    double score, state;
    Pair velocity;
    double angle, length, breadth;
};

// A place where the target was seen, over the ground: without the camera's motion.
struct Footprint {
    double frame;
    Pair place;
    double weight;
};

constexpr int kFootprints = 16;

// The ground around the target as it looked on an earlier frame.
struct Snapshot {
    Placement at;  // where it lies in the current frame
    double frame;
    double doubt;  // the camera's accumulated uncertainty since
};

// What is needed to go back to coasting, if what was picked up proves to be another vehicle.
struct Probation {
    double frame;  // when it was picked up; zero outside probation
    double hidden;
    Pair coasted, rate;  // over the ground
    Pair found, course;  // where it was picked up, and how it should move on
};

constexpr int kSnapshotSide = 56;

struct Target {
    Report report;
    double frame;  // updates so far
    double contrast;
    Placement window;  // of the current search
    Kalman x, y, width, height;

    Pair size_total;  // of the history that N-frame convergence averages

    Pair camera;    // the sum of the camera's shifts
    double hidden;  // frames since it was seen
    double streak;  // frames seen since it was last hidden for long
    double given_up;
    double drift;  // how far off the velocity that it coasts on may be
    double turn;   // radians a frame, while it coasts
    Pair glimpse;  // the last sighting, from where the filter expected it
    Probation probation;
    double rejections;             // since a pick-up last passed its probation
    Pair lag;                      // running mean of the filter's errors
    double jitter;                 // running mean of their squares
    double centre_error;           // running mean of the network's own estimate
    double clarity;                // of the latest sighting against that mean, 0..1
    Footprint trail[kFootprints];  // newest first

    Pair first_size;
    Pair first_seen_size, seen_size;  // logs of the network's own sizes, at the start and now
    double tilt;
    double shape_weight;

    Snapshot snapshots[2];
    double newest_snapshot;

    Pair size() const { return {report.width, report.height}; }
    Pair centre() const { return Pair{report.left, report.top} + size() * 0.5; }
    Pair expected() const { return {x.value, y.value}; }
    Pair rate() const { return {x.rate, y.rate}; }

    void place(Pair centre, Pair size) {
        report.left = centre.x - size.x / 2, report.top = centre.y - size.y / 2;
        report.width = size.x, report.height = size.y;
    }
};

}  // namespace thicksiam
