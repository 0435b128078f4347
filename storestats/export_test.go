package storestats

// DisableCache sends every later call by name.
func (b *Broker) DisableCache() { b.putCache, b.getCache = queueCache{}, queueCache{} }
