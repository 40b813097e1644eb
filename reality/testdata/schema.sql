create table customers (id serial primary key, name text);
create table orders (id serial primary key, customer integer references customers on delete cascade, total integer);
create table tags (id integer, label text);
create index by_customer on orders (customer);
create view large as select id from orders where id > 1;
insert into customers (name) values ('Ann'), ('Bo'), ('Cy');
insert into orders (customer, total) values (1, 5), (1, 70), (3, 12);
insert into tags values (1, 'red'), (1, 'red'), (2, null);
