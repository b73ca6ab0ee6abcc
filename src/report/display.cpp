// Live progress. The command writes to the same terminal and none of that passes through cubake, so
// the display keeps two rows at the bottom for itself, outside the region that scrolls.

#include <fmt/format.h>
#include <poll.h>

#include "report/progress_text.h"
#include "report/reporter.h"
#include "support/fd.h"
#include "support/redact.h"
#include "support/terminal.h"

namespace cubake {
namespace {

// Setting the scroll region moves the cursor, hence the save (ESC 7) and restore (ESC 8).
constexpr std::string_view kScrollEverything = "\0337\033[r\0338";
constexpr std::string_view kGiveRowsBack = "\0337\033[r\0338\033[J";

// Ctrl-S or a reader that has fallen behind must not hold up the engine.
bool stderr_has_room() {
  pollfd stream{STDERR_FILENO, POLLOUT, 0};
  return ::poll(&stream, 1, 0) == 1 && stream.revents == POLLOUT;
}

class SilentDisplay : public Display {
 public:
  void update(const BuildRecord&, const Progress&) override {}
  void say(const std::string&) override {}
};

class LogDisplay : public Display {
 public:
  explicit LogDisplay(Environment env) : env_(std::move(env)) {}

  void update(const BuildRecord& record, const Progress& progress) override {
    if (progress.running.empty()) return;
    if (!next_line_) next_line_ = progress.now + 2;
    if (progress.now < *next_line_ || !stderr_has_room()) return;
    // Often at first, and once a minute in a long build.
    next_line_ = progress.now + std::clamp(progress.now / 10, 10.0, 60.0);
    say(log_line(record, progress));
  }

  void say(const std::string& line) override {
    write_all(STDERR_FILENO, fresh_line(STDERR_FILENO, env_) +
                                 "cubake: " + printable(Redactor(env_).text(line)) + "\n");
  }

 protected:
  Environment env_;

 private:
  std::optional<Seconds> next_line_;
};

class TerminalDisplay : public LogDisplay {
 public:
  using LogDisplay::LogDisplay;
  ~TerminalDisplay() override { give_rows_back(); }

  void update(const BuildRecord& record, const Progress& progress) override {
    const auto size = terminal_size(STDERR_FILENO);
    const bool fits = size && size->rows >= 5 && size->columns >= 12;
    if (!stderr_has_room()) return;
    if (!is_worth_showing(progress) || !fits || !launch_is_in_foreground()) {
      give_rows_back();
    } else if (!holds_rows_ || *size != size_ || progress.now - drawn_at_ >= 0.2) {
      draw(record, progress, *size);
    }
  }

 private:
  // The engine has a process group of its own; the job that the shell knows is its parent's.
  static bool launch_is_in_foreground() {
    return is_in_foreground(STDERR_FILENO, ::getpgid(::getppid()));
  }

  void give_rows_back() {
    if (std::exchange(holds_rows_, false)) write_all(STDERR_FILENO, kGiveRowsBack);
  }

  // Neither an instant of work nor an instant between two steps makes the rows flash.
  bool is_worth_showing(const Progress& progress) {
    if (progress.running.empty()) {
      if (progress.now - busy_at_ > 1) busy_since_.reset();
      return holds_rows_ && busy_since_;
    }
    busy_at_ = progress.now;
    if (!busy_since_) busy_since_ = progress.now;
    return progress.now - *busy_since_ >= 0.3;
  }

  // One write that assumes nothing about the screen, so it also mends it after a resize or a reset.
  void draw(const BuildRecord& record, const Progress& progress, TerminalSize size) {
    const size_t width = size.columns - 1;
    const bool colour = takes_colour(STDERR_FILENO, env_);
    const std::string running = Redactor(env_).text(running_line(record, progress, width));
    std::string frame(size == size_ || !holds_rows_ ? kScrollEverything : kGiveRowsBack);
    // Scrolls if the cursor is in the last two rows. Unlike a newline, ESC D keeps the column, on
    // which pip's spinner relies.
    frame += "\033D\033D\033[2A";
    frame += fmt::format("\0337\033[1;{}r\033[?7l{}", size.rows - 2, colour ? "\033[m" : "");
    frame += fmt::format("\033[{};1H{}\033[K", size.rows - 1, status_line(progress, width, colour));
    frame += fmt::format("\033[{};1H{}{}\033[K", size.rows, colour ? "\033[2m" : "", running);
    frame += "\033[?7h\0338";
    holds_rows_ = true;
    write_all(STDERR_FILENO, frame);
    size_ = size;
    drawn_at_ = progress.now;
  }

  bool holds_rows_ = false;
  TerminalSize size_;
  Seconds drawn_at_ = 0;
  Seconds busy_at_ = 0;
  std::optional<Seconds> busy_since_;
};

}  // namespace

std::unique_ptr<Display> make_display(const Settings& settings, const Environment& env) {
  if (settings.quiet) return std::make_unique<SilentDisplay>();
  if (takes_escapes(STDERR_FILENO, env)) return std::make_unique<TerminalDisplay>(env);
  return std::make_unique<LogDisplay>(env);
}

void restore_terminal(const Environment& env) {
  if (takes_escapes(STDERR_FILENO, env) && is_in_foreground(STDERR_FILENO, ::getpgrp())) {
    write_all(STDERR_FILENO, kGiveRowsBack);
  }
}

}  // namespace cubake
