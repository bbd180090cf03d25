import { useState } from 'react';
import { total } from './store';

export function Cart({ owner }: { owner: string }) {
  const [items, setItems] = useState([{ name: 'Lamp', cents: 2500 }]);
  const [discount, setDiscount] = useState(0);

  function addInPlace() {
    items.push({ name: 'Desk', cents: 0 });
    setItems(items);
  }

  return (
    <section>
      <p>{owner} pays {total(items, discount)}</p>
      <button onClick={() => setDiscount(10)}>Coupon</button>
      <button onClick={addInPlace}>Add</button>
    </section>
  );
}
