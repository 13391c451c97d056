// The select statement.

package runtime

import "unsafe"

// The compiler builds an array of scase, with the sends first.
type scase struct {
	c    *hchan
	elem unsafe.Pointer
}

// block implements a select without cases.
func block() { park(waitEmptySelect, nil, 0) }

// A selection is the cases whose channels are not nil, in two orders.
type selection struct {
	cases     []scase
	sends     int
	shuffled  []uint16 // for trying them fairly
	byAddress []uint16 // for locking them
}

// selectgo runs a select. scratch has room for two numbers for each case. It returns the index of
// the case that it chose, or -1 for the default, and for a receive whether there was a value.
func selectgo(cases *scase, scratch *uint16, _ *uintptr, sends, receives int, block bool) (int, bool) {
	n := sends + receives
	orders := unsafe.Slice(scratch, 2*n)
	s := selection{cases: unsafe.Slice(cases, n), sends: sends}
	reason, timers := s.prepare(orders[:n], orders[n:])
	if timers && block {
		s.watchTimers(1)
	}

	s.lock()
	chosen, ok, woken := s.try()
	if chosen >= 0 || !block {
		if s.unlock(); woken != nil {
			ready(woken)
		}
	} else {
		start := blockProfileStart()
		if chosen, ok = s.wait(reason); start != 0 {
			profileBlocking(start, 0)
		}
	}

	if timers && block {
		s.watchTimers(-1)
	}
	if uint(chosen) < uint(sends) {
		if !ok {
			panicSendOnClosed()
		}
		return chosen, false
	}
	return chosen, ok
}

// prepare orders the cases, and says how to describe a wait and whether any channel has a timer.
func (s *selection) prepare(shuffled, byAddress []uint16) (reason waitReason, timers bool) {
	reason = waitBubbleSelect
	n := 0
	for i := range s.cases {
		c := s.cases[i].c
		if c == nil {
			continue
		}
		if c.checkBubble("select on"); c.bubble == nil {
			reason = waitSelect
		}
		if c.timer != nil {
			timers = true
			c.timer.catchUp()
		}
		j := cheaprandn(uint32(n + 1))
		shuffled[n] = shuffled[j]
		shuffled[j] = uint16(i)
		n++
	}
	if getg().bubble == nil {
		reason = waitSelect
	}
	s.shuffled, s.byAddress = shuffled[:n], byAddress[:n]
	copy(s.byAddress, s.shuffled) // so that cases on one channel queue in a random order

	// Shell's sort: an insertion sort for the usual few cases, and quick enough for thousands.
	for gap := n; gap > 1; {
		gap = gap/3 | 1
		for i := gap; i < n; i++ {
			moving, j := byAddress[i], i
			for ; j >= gap && addressOf(s.cases[byAddress[j-gap]].c) > addressOf(s.cases[moving].c); j -= gap {
				byAddress[j] = byAddress[j-gap]
			}
			byAddress[j] = moving
		}
	}
	return reason, timers
}

func (s *selection) watchTimers(delta int32) {
	for _, i := range s.byAddress {
		if t := s.cases[i].c.timer; t != nil {
			t.watch(delta)
		}
	}
}

func (s *selection) lock() {
	var last *hchan
	for _, i := range s.byAddress {
		if c := s.cases[i].c; c != last {
			last = c
			c.lock.lock()
		}
	}
}

func (s *selection) unlock() {
	var last *hchan
	for _, i := range s.byAddress {
		if c := s.cases[i].c; c != last {
			last = c
			c.lock.unlock()
		}
	}
}

// try completes a case that need not wait, if there is one. ok is false if its channel is closed.
func (s *selection) try() (chosen int, ok bool, woken *g) {
	for _, i := range s.shuffled {
		c, elem, done := s.cases[i].c, s.cases[i].elem, true
		if int(i) >= s.sends {
			woken, done, ok = c.tryReceive(elem)
		} else if ok = c.closed == 0; ok {
			woken, done = c.trySend(elem)
		}
		if done {
			return int(i), ok, woken
		}
	}
	return -1, false, nil
}

func (s *selection) queue(i int32) *waitq {
	if int(i) < s.sends {
		return &s.cases[i].c.sendq
	}
	return &s.cases[i].c.recvq
}

// wait queues on every channel, unlocks them, and parks until one of them completes its case.
func (s *selection) wait(reason waitReason) (chosen int, ok bool) {
	gp := getg()
	gp.selectDone = 0
	link := &gp.waiting
	for _, i := range s.byAddress {
		w := gp.m.p.takeSudog()
		w.g, w.index, w.inSelect, w.nextOfG = gp, int32(i), true, nil
		w.channel, w.elem = addressOf(s.cases[i].c), uintptr(s.cases[i].elem)
		*link, link = w, &w.nextOfG
		s.queue(w.index).push(w)
	}
	park(reason, unlockSelected, 0)

	mp := pin()
	winner, w := gp.winner, gp.waiting
	chosen, ok, gp.waiting = int(winner.index), winner.success, nil
	for w != nil {
		if w != winner {
			c := s.cases[w.index].c
			c.lock.lock()
			s.queue(w.index).remove(w)
			c.lock.unlock()
		}
		next := w.nextOfG
		mp.p.putSudog(w)
		w = next
	}
	unpin(mp)
	return chosen, ok
}

func unlockSelected(gp *g, _ uintptr) { unlockChannels(gp.waiting) }

func (w *sudog) channelLock() *mutex { return &(*hchan)(pointerTo(w.channel)).lock }

func lockChannels(w *sudog) {
	for ; w != nil; w = w.nextOfG {
		if w.nextOfG == nil || w.nextOfG.channel != w.channel {
			w.channelLock().lock()
		}
	}
}

// unlockChannels may let the goroutine wake at once. It can free a sudog as soon as that sudog's
// channel is unlocked, and the winner's even sooner, but the winner's channel is unlocked already.
func unlockChannels(w *sudog) {
	for w != nil {
		next := w.nextOfG
		if next == nil || next.channel != w.channel {
			w.channelLock().unlock()
		}
		w = next
	}
}

var sudogs struct {
	lock    mutex
	records pool
}

func (pp *p) takeSudog() *sudog {
	if w := pp.sudogs; w != nil {
		pp.sudogs = w.nextOfG
		pp.nsudogs--
		return w
	}
	sudogs.lock.lock()
	w := (*sudog)(sudogs.records.get(unsafe.Sizeof(sudog{})))
	sudogs.lock.unlock()
	return w
}

func (pp *p) putSudog(w *sudog) {
	if pp.nsudogs < 256 {
		w.nextOfG, pp.sudogs = pp.sudogs, w
		pp.nsudogs++
		return
	}
	sudogs.lock.lock()
	sudogs.records.put(unsafe.Pointer(w))
	sudogs.lock.unlock()
}
