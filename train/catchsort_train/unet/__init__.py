"""What the small networks that ship with the station share: their shape, training and INT8 export."""
