package memory

// pool is the part of a budget that buffers of one kind may fill.
type pool struct{ size, held int }

// Buffer is memory that is held outside any unit of work. It is safe for concurrent use.
type Buffer struct {
	budget *Budget
	pool   *pool
	// The budget's lock guards held.
	held int
}

// NewInput returns a buffer for messages that have arrived and are not yet done.
func (b *Budget) NewInput() *Buffer { return &Buffer{budget: b, pool: &b.inputs} }

// NewCache returns a buffer for what could be read again.
func (b *Budget) NewCache() *Buffer { return &Buffer{budget: b, pool: &b.caches} }

// Room is how much more the buffer should take. It is more than zero if the buffer is empty.
func (f *Buffer) Room() int {
	f.budget.mu.Lock()
	defer f.budget.mu.Unlock()
	return f.room()
}

func (f *Buffer) room() int {
	return max(0, f.budget.allowance-f.held, fairRoom(f.held, f.pool.size-f.pool.held))
}

// TryAdd counts bytes if there is room for them.
func (f *Buffer) TryAdd(bytes int) bool {
	f.budget.mu.Lock()
	defer f.budget.mu.Unlock()
	fits := bytes <= f.room()
	if fits {
		f.add(bytes)
	}
	return fits
}

// TryAddWhole is TryAdd for a buffer of one message, which is of no use in part.
// It may outgrow its room while the other buffers leave half of the pool free.
func (f *Buffer) TryAddWhole(bytes int) bool {
	f.budget.mu.Lock()
	defer f.budget.mu.Unlock()
	fits := bytes <= f.room() || f.pool.held-f.held <= f.pool.size/2
	if fits {
		f.add(bytes)
	}
	return fits
}

// Add counts bytes that are already in memory, whether or not there is room.
func (f *Buffer) Add(bytes int) {
	f.budget.mu.Lock()
	defer f.budget.mu.Unlock()
	f.add(bytes)
}

// Remove undoes Add.
func (f *Buffer) Remove(bytes int) {
	f.budget.mu.Lock()
	defer f.budget.mu.Unlock()
	f.add(-bytes)
	f.budget.serve()
}

// Set says how much the buffer holds, whether or not there is room.
func (f *Buffer) Set(bytes int) {
	f.budget.mu.Lock()
	defer f.budget.mu.Unlock()
	f.add(bytes - f.held)
	f.budget.serve()
}

// Clear removes everything.
func (f *Buffer) Clear() { f.Set(0) }

func (f *Buffer) add(bytes int) {
	f.held += bytes
	f.pool.held += bytes
}
