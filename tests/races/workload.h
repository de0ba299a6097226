// How much eight_threads does.
#pragma once

constexpr int kThreads = 8;
constexpr int kGenerations = 6;  // of short-lived threads, one after another in each of the eight
constexpr int kWindowsInThread = 12;
constexpr int kLaunchesInWindow = 8;
