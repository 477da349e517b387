"""Notices a board that cannot keep up."""

WINDOW_S = 1.0
STRAINED, RELAXED = 0.8, 0.5
DROPPED_SHARE, LOSSY_WINDOWS = 0.05, 3
LONGEST_WAIT_S = 0.25
RECOVER_S = 10.0


class LoadMonitor:
    """Takes fewer views of each animal as soon as a stage nears its limit, before frames are dropped."""

    def __init__(self, views: int) -> None:
        self.views = self._wanted = views
        self.fps = 0.0
        self._began: float | None = None
        self._frames = self._dropped = self._lossy_windows = 0
        self._watching = self._judging = 0.0
        self._behind = self._dropping = False
        self._calm_since = 0.0

    @property
    def fault(self) -> str | None:
        fewer = f"takes {self.views} of {self._wanted} views" if self.views < self._wanted else None
        effects = " and ".join(filter(None, [fewer, "drops frames" if self._dropping else None]))
        return f"the board cannot keep up, so it {effects}" if effects else None

    def watched(self, seconds: float) -> None:
        self._frames += 1
        self._watching += seconds

    def judged(self, seconds: float) -> None:
        self._judging += seconds

    def waited(self, seconds: float) -> None:
        """An animal has waited this long for the model."""
        if seconds > LONGEST_WAIT_S:
            self.views, self._behind = 1, True

    def tick(self, now: float, dropped: int) -> None:
        if self._began is not None and now - self._began < WINDOW_S:
            return
        if self._began is not None:
            load = max(self._watching, self._judging) / (now - self._began)
            self.fps = self._frames / (now - self._began)
            lossy = dropped - self._dropped > max(1, DROPPED_SHARE * self._frames)
            self._lossy_windows = self._lossy_windows + 1 if lossy else 0
            # A network camera sends frames in bursts, which an idle board drops too.
            self._dropping = lossy and (load > RELAXED or self._lossy_windows >= LOSSY_WINDOWS)
            if load > STRAINED or self._dropping:
                self.views = max(1, self.views - 1)
            if load > RELAXED or self._dropping or self._behind:
                self._calm_since = now
            elif now - self._calm_since >= RECOVER_S:
                self.views, self._calm_since = min(self._wanted, self.views + 1), now
        self._began, self._dropped, self._behind = now, dropped, False
        self._frames, self._watching, self._judging = 0, 0.0, 0.0
